"""Drawing a camera's zones."""

import msgspec
from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.domain.checks import MAX_VIEWS
from barncount.v1.common_pb2 import Point
from barncount.web.forms import number
from barncount.web.placing import place_of, places_for, view_at, with_views
from barncount.web.setup_cameras import state_of
from barncount.web.setup_forms import named, require_unchanged, save, setup_page, typed
from barncount.web.visit import Visit


class _Drawn(msgspec.Struct):
    """A view as zones.js has it."""

    place: str
    corners: list[tuple[float, float]]
    area: str


def page(visit: Visit) -> Response:
    camera = named(visit, "camera", visit.farm.cameras)
    views = [
        _Drawn(
            place_of(visit.farm, camera.id, view),
            [(point.x, point.y) for point in view.zone],
            typed(view, "floor_area_m2"),
        )
        for view in camera.views
    ]
    return setup_page(
        visit,
        "zones",
        camera=camera,
        state=state_of(visit),
        views=msgspec.json.encode(views).decode(),
        places=places_for(visit.farm, camera.id),
        accepted=visit.query.get("accepted"),
    )


def save_zones(visit: Visit) -> Response:
    camera = named(visit, "camera", visit.farm.cameras)
    require_unchanged(visit, *camera.views)
    try:
        drawn = msgspec.json.decode(visit.form.get("views", ""), type=list[_Drawn])[: MAX_VIEWS + 1]
    except msgspec.DecodeError:
        raise ServiceError("INVALID_ARGUMENT", "the zones are malformed") from None
    views = [
        view_at(
            each.place,
            [Point(x=x, y=y) for x, y in each.corners],
            number({"area": each.area}, "area", "Floor in view", "m2"),
        )
        for each in drawn
    ]
    save(visit, cameras=with_views(visit.farm, camera, views))
    is_drawn = len(views) == 1 or all(view.zone for view in views)
    return visit.go_to("/farm" if is_drawn else "/setup", farm=visit.query["farm"])
