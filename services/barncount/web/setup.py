"""Adding a farm, its pens and its cameras, and drawing their zones."""

from collections.abc import Mapping
from functools import cache
from typing import TypeVar
from zoneinfo import available_timezones

from google.protobuf import json_format
from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.domain.names import clean_name, farm_name
from barncount.v1 import farms_pb2 as pb
from barncount.v1.common_pb2 import SPECIES_CHICKEN, SPECIES_PIG
from barncount.web.forms import number, whole_number
from barncount.web.visit import Visit

Item = TypeVar("Item")


def farm(visit: Visit) -> Response:
    if "farm" not in visit.query:
        return visit.page("new-farm", time_zones=_time_zones())
    states = {
        state.camera.rpartition("/")[2]: state
        for state in visit.client.camera_states(visit.farm.name)
    }
    return visit.page("setup", states=states)


def save_farm(visit: Visit) -> Response:
    name = clean_name(visit.form.get("name", ""), "farm")
    if farm_name(name) in {farm.name for farm in visit.client.list_farms()}:
        raise ServiceError("ALREADY_EXISTS", f"there is a farm {name} already")
    visit.client.apply_farm(
        pb.Farm(name=farm_name(name), time_zone=visit.form.get("time_zone", ""))
    )
    return visit.go_to("/setup", farm=name)


def save_pen(visit: Visit) -> Response:
    """What the form doesn't show stays as it is."""
    form, stored = visit.form, {pen.id: pen for pen in visit.farm.pens}
    if "pen" in visit.query:
        pen = _named(stored, visit.query["pen"], "pen")
    else:
        pen = pb.Pen(
            id=_new_name(stored, form, "pen"),
            species=SPECIES_CHICKEN if form.get("species") == "chicken" else SPECIES_PIG,
            expected_count=whole_number(form, "expected_count"),
        )
    pen.counting_hours = form.get("counting_hours", "")
    for name in ("floor_area_m2", "mean_weight_kg"):
        pen.ClearField(name)
        if (value := number(form, name)) is not None:
            setattr(pen, name, value)
    visit.client.apply_farm(pb.Farm(name=visit.farm.name, pens=[pen]))
    return visit.go_to("/setup", farm=visit.query["farm"])


def add_camera(visit: Visit) -> Response:
    """It starts with the whole picture, since zones are drawn on its first frame."""
    form, pen = visit.form, visit.form.get("pen", "")
    name = _new_name({camera.id: camera for camera in visit.farm.cameras}, form, "camera")
    others = [camera for camera in visit.farm.cameras if any(v.pen == pen for v in camera.views)]
    floors = []
    for camera in others:
        for view in camera.views:
            if view.pen == pen:
                view.floor = view.floor or camera.id
                floors.append(view.floor)
    floor = floors[0] if floors and form.get("sees") == "same" else name if floors else ""
    new = pb.Camera(id=name, url=form.get("url"), views=[pb.View(pen=pen, floor=floor)])
    visit.client.apply_farm(pb.Farm(name=visit.farm.name, cameras=[*others, new]))
    return visit.go_to("/zones", farm=visit.query["farm"], camera=name)


def zones(visit: Visit) -> Response:
    camera, name = _camera(visit), visit.child("camera")
    state = next(
        each for each in visit.client.camera_states(visit.farm.name) if each.camera == name
    )
    views = json_format.MessageToJson(
        pb.Camera(views=camera.views), indent=None, always_print_fields_with_no_presence=True
    )
    return visit.page(
        "zones", camera=camera, state=state, views=views, accepted=visit.query.get("accepted")
    )


def save_zones(visit: Visit) -> Response:
    camera = _camera(visit)
    try:
        views = json_format.Parse(visit.form.get("views", ""), pb.Camera()).views
    except json_format.ParseError:
        raise ServiceError("INVALID_ARGUMENT", "the zones are malformed") from None
    edited = pb.Camera(
        id=camera.id, every_seconds=camera.every_seconds, handheld=camera.handheld, views=views
    )
    visit.client.apply_farm(pb.Farm(name=visit.farm.name, cameras=[edited]))
    return visit.go_to("/farm", farm=visit.query["farm"])


def _camera(visit: Visit) -> pb.Camera:
    return _named(
        {camera.id: camera for camera in visit.farm.cameras},
        visit.query.get("camera", ""),
        "camera",
    )


def _named(stored: Mapping[str, Item], name: str, kind: str) -> Item:
    if name not in stored:
        raise ServiceError("NOT_FOUND", f"the farm has no {kind} {name}")
    return stored[name]


def _new_name(stored: Mapping[str, object], form: Mapping[str, str], kind: str) -> str:
    if (name := clean_name(form.get("name", ""), kind)) in stored:
        raise ServiceError("ALREADY_EXISTS", f"the farm has a {kind} {name} already")
    return name


@cache
def _time_zones() -> list[str]:
    return sorted(available_timezones())
