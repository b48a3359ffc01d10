"""The addresses of the set-up's pages and forms."""

from starlette.routing import Route

from barncount.web import setup
from barncount.web.visit import endpoint

_PAGES = {"/setup": setup.farm, "/zones": setup.zones}
_FORMS = {
    "/setup/farm": setup.save_farm,
    "/setup/pen": setup.save_pen,
    "/setup/camera": setup.add_camera,
    "/zones": setup.save_zones,
}
ROUTES = [
    *(Route(path, endpoint(view)) for path, view in _PAGES.items()),
    *(Route(path, endpoint(view), methods=["POST"]) for path, view in _FORMS.items()),
]
