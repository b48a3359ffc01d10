"""A chicken house: where its birds are, and measuring its floor from a picture."""

from datetime import UTC, datetime, timedelta

from starlette.responses import Response

from barncount.client.house_rows import house_csv
from barncount.client.houses import Period
from barncount.client.measuring import measured_areas, read_corners
from barncount.common.errors import ServiceError
from barncount.common.fields import last_part
from barncount.web import forms
from barncount.web.visit import Visit

_SPANS = {"hour": timedelta(hours=23), "day": timedelta(days=41)}  # A day, and a broiler's life.


def house(visit: Visit) -> Response:
    inventory, by = visit.client.pen_inventory(name := visit.child("pen")), _period(visit)
    latest = inventory.as_of.ToDatetime(UTC) if inventory.HasField("as_of") else datetime.now(UTC)
    periods = list(visit.client.houses.periods(name, by, latest - _SPANS[by]))
    chosen = periods[-1] if periods else None
    if at := visit.moment("at"):
        chosen = next(visit.client.houses.periods(name, by, at), None)
    cameras = [c for c in visit.farm.cameras if any(v.pen == last_part(name) for v in c.views)]
    return visit.page(
        "house",
        pen=inventory,
        pen_id=last_part(name),
        by=by,
        periods=periods[::-1],
        chosen=chosen,
        cameras=cameras,
        alerts=[each for each in visit.client.alerts.of(visit.farm.name) if each.subject == name],
    )


def floor_map(visit: Visit) -> Response:
    pen, camera, at = visit.child("pen"), visit.child("camera"), visit.moment("at")
    found = visit.client.houses.floor_map(pen, camera, _period(visit), at, draw=True)
    return Response(found.image, media_type="image/jpeg")


def export(visit: Visit) -> Response:
    periods = visit.client.houses.periods(visit.child("pen"), by := _period(visit))
    content = house_csv(periods, visit.zone, ";" if "semicolons" in visit.query else ",")
    disposition = {"content-disposition": f'attachment; filename="house-{by}s.csv"'}
    return Response(content, media_type="text/csv", headers=disposition)


def measuring(visit: Visit) -> Response:
    name = visit.child("camera")
    state = next((s for s in visit.client.camera_states(visit.farm.name) if s.camera == name), None)
    camera = next((each for each in visit.farm.cameras if each.id == last_part(name)), None)
    if state is None or camera is None:
        raise ServiceError("NOT_FOUND", f"there is no {name}")
    corners = ",".join(f"{point.x},{point.y}" for point in camera.rectangle.corners)
    areas = list(measured_areas(visit.client.houses, visit.farm, camera))
    return visit.page("measure", camera=camera, state=state, corners=corners, areas=areas)


def measure(visit: Visit) -> Response:
    camera, corners = visit.child("camera"), visit.form.get("corners", "")
    width, length = (forms.number(visit.form, n, n.title(), "m") for n in ("width", "length"))
    if corners.count(",") != 7:
        raise ServiceError("INVALID_ARGUMENT", "Tap all four corners of the rectangle.")
    if width is None or length is None:
        raise ServiceError("INVALID_ARGUMENT", "Give the rectangle's width and its length.")
    visit.client.houses.measure(camera, read_corners(corners), width, length)
    return visit.go_to("/measure", farm=visit.query["farm"], camera=visit.query["camera"])


def forget(visit: Visit) -> Response:
    visit.client.houses.measure(visit.child("camera"))
    return visit.go_to("/measure", farm=visit.query["farm"], camera=visit.query["camera"])


def _period(visit: Visit) -> Period:
    return "day" if visit.query.get("by") == "day" else "hour"
