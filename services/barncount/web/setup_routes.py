"""The addresses of the set-up's pages and forms."""

from starlette.routing import Route

from barncount.common.spreadsheet import MAX_SHEET_BYTES
from barncount.web import setup, setup_cameras, setup_sheets, zones
from barncount.web.visit import endpoint

_PAGES = {
    "/setup": setup.farm,
    "/setup/pen": setup.pen,
    "/setup/camera": setup_cameras.camera,
    "/setup/sheets": setup_sheets.page,
    "/setup/export": setup_sheets.export,
    "/zones": zones.page,
}
_FORMS = {
    "/setup/farm": setup.add_farm,
    "/setup/time-zone": setup.save_time_zone,
    "/setup/pen/add": setup.add_pen,
    "/setup/pen": setup.save_pen,
    "/setup/pen/remove": setup.remove_pen,
    "/setup/camera/add": setup_cameras.add,
    "/setup/camera/try": setup_cameras.try_address,
    "/setup/camera": setup_cameras.correct,
    "/setup/camera/remove": setup_cameras.remove,
    "/zones": zones.save_zones,
}
ROUTES = [
    *(Route(path, endpoint(view)) for path, view in _PAGES.items()),
    *(Route(path, endpoint(view), methods=["POST"]) for path, view in _FORMS.items()),
    Route("/setup/sheets", endpoint(setup_sheets.apply, MAX_SHEET_BYTES), methods=["POST"]),
]
