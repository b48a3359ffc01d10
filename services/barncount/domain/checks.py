"""Refuse a farm that would miscount."""

from collections import defaultdict
from collections.abc import Iterator

from barncount.common.errors import ServiceError, ZoneError
from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import CountingHours, find_zone
from barncount.vision.zones import Zone

MAX_PENS = MAX_CAMERAS = 2000
MAX_VIEWS = 64
_MAX_AREA = 1_000_000
_AREA_SLACK = 1.01
_FAULTS_SHOWN = 5


def check_farm(farm: Farm) -> None:
    find_zone(farm.time_zone)
    if faults := [f"{subject} {fault}" for subject, fault in faults_of(farm)]:
        more = [f"and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
        raise ServiceError("INVALID_ARGUMENT", ". ".join(faults[:_FAULTS_SHOWN] + more))


def faults_of(farm: Farm) -> Iterator[tuple[str, str]]:
    """What is at fault, such as "pen 3", and the rest of the sentence."""
    if len(farm.pens) > MAX_PENS or len(farm.cameras) > MAX_CAMERAS:
        yield "a farm", f"has at most {MAX_PENS} pens and {MAX_CAMERAS} cameras"
        return
    seen_by: dict[str, list[tuple[Camera, View]]] = defaultdict(list)
    for name, camera in farm.cameras.items():
        yield from ((f"camera {name}", fault) for fault in _camera_faults(camera, farm.pens))
        for view in camera.views:
            seen_by[view.pen].append((camera, view))
    for name, pen in farm.pens.items():
        views = [view for _, view in seen_by[name]]
        faults = [*_pen_faults(pen, seen_by[name]), *_area_faults(pen, views)]
        yield from ((f"pen {name}", fault) for fault in faults)


def _camera_faults(camera: Camera, pens: dict[str, Pen]) -> Iterator[str]:
    if not 0.1 <= camera.every_seconds <= 86_400:
        yield "needs every_seconds from 0.1 to 86400"
    if len(camera.views) > MAX_VIEWS:
        yield f"has over {MAX_VIEWS} views"
        return
    for view in camera.views:
        if view.pen not in pens:
            yield f"views the pen {view.pen}, which the farm doesn't have"
        try:
            if view.zone:
                Zone(view.pen, view.zone)
        except ZoneError as error:
            yield f"can't be used, as its {error}"
    if len({pens[view.pen].species for view in camera.views if view.pen in pens}) > 1:
        yield "views both pigs and chickens; a camera counts one species"
    zones = [view.zone for view in camera.views if view.zone]
    if len(set(zones)) < len(zones):
        yield "has two views with the same zone, but an animal can be in only one of them"


def _pen_faults(pen: Pen, seen_by: list[tuple[Camera, View]]) -> Iterator[str]:
    if pen.expected_count is not None and pen.expected_count < 0:
        yield "has an expected_count below 0"
    if not 1 <= pen.window_seconds <= 86_400:
        yield "needs window_seconds from 1 to 86400"
    yield from _alert_faults(pen)
    floors = {view.floor for _, view in seen_by}
    if len(seen_by) > 1 and "" in floors:
        yield (
            "has several views, so each needs a floor. Give views of the same part of the pen the "
            "same floor, and the highest count is used. Counts of different floors are added"
        )
    if len(floors) > 1 and any(c.url and c.every_seconds > pen.window_seconds for c, _ in seen_by):
        yield "needs window_seconds of at least its cameras' every_seconds, to see all its floors"


def _alert_faults(pen: Pen) -> Iterator[str]:
    hours = CountingHours.parse(pen.counting_hours)
    if not 3 <= pen.alert_after_seconds <= 86_400:
        yield "needs alert_after_seconds from 3 to 86400"
    if hours is None:
        yield "needs counting_hours like 06:00-20:00, with two different times"
    for name in ("mean_weight_kg", "max_kg_per_m2", "min_m2_per_animal"):
        if (value := getattr(pen, name)) is not None and not 0.001 <= value <= 1000:
            yield f"needs {name} from 0.001 to 1000"
    if (pen.mean_weight_kg or pen.min_m2_per_animal) and not pen.floor_area_m2:
        yield "needs a floor_area_m2 to be checked for overstocking"
    if pen.max_kg_per_m2 and not pen.mean_weight_kg:
        yield "needs a mean_weight_kg for its max_kg_per_m2"


def _area_faults(pen: Pen, views: list[View]) -> Iterator[str]:
    stated = [view.floor_area_m2 for view in views if view.floor_area_m2 is not None]
    if not all(0 < area <= _MAX_AREA for area in (*stated, pen.floor_area_m2) if area is not None):
        yield f"needs each floor_area_m2 to be above 0 and at most {_MAX_AREA:,}"
    elif not stated:
        return
    elif pen.species != "chicken":
        yield "has a view with a floor_area_m2, which is only for chickens, as pigs lie unevenly"
    elif len(stated) < len(views) or pen.floor_area_m2 is None:
        yield "needs a floor_area_m2 of its own and in every view, because one view has it"
    else:
        areas = {(view.floor, view.floor_area_m2 or 0) for view in views}
        if len(areas) > len(dict(areas)):
            yield "has views of one floor that differ in floor_area_m2"
        elif sum(area for _, area in areas) > pen.floor_area_m2 * _AREA_SLACK:
            yield "has a smaller floor_area_m2 than its views together"
