"""HouseService."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from sqlalchemy import Connection

from barncount.client.wire import micros, span_of, timestamp
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.domain.distribution import (
    Distribution,
    Sums,
    area_in_view,
    distribution_of,
    whole_house,
)
from barncount.domain.names import camera_name
from barncount.domain.times import HOUR, Micros, day_span, find_zone, hour_start, to_datetime
from barncount.domain.views import ViewRevision
from barncount.inference.floor_map import draw_floor_map
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.store.database import Database
from barncount.server.store.floors import hour_starts, last_counted, last_hour, of_views, read_hours
from barncount.server.store.lookup import (
    PenRow,
    camera_names,
    find_camera,
    find_farm,
    find_pen,
    view_revisions,
)
from barncount.server.store.objects import Objects
from barncount.v1 import aggregation_pb2
from barncount.v1 import houses_pb2 as pb
from barncount.vision.floor_grid import COLUMNS, Floor
from barncount.vision.picture import Picture, encode_jpeg
from barncount.vision.zones import Zone

Span = tuple[Micros, Micros]
_MOST_HOURS = {aggregation_pb2.PERIOD_HOUR: 1, aggregation_pb2.PERIOD_DAY: 25}
_NO_PICTURE = np.full((540, 960, 3), 128, np.uint8)


class HouseService:
    descriptor = pb.DESCRIPTOR.services_by_name["HouseService"]

    def __init__(self, database: Database, objects: Objects) -> None:
        self._database, self._objects = database, objects

    @needs("read")
    def list_house_periods(
        self, request: pb.ListHousePeriodsRequest, grant: Grant
    ) -> pb.ListHousePeriodsResponse:
        (farm, name), (start, end) = grant.child(request.pen, "pen"), span_of(request)
        with self._database.read() as connection:
            pen, views = _find_house(connection, farm, name)
            period_at = partial(_period_at, pen, request.period)
            page = Page(request, Number, period_at(start)[0])
            most, until = page.limit * _MOST_HOURS[request.period], period_at(end - 1)[1]
            starts = hour_starts(connection, views, page.after, until, most)
            spans, token = page.cut(sorted({*map(period_at, starts)}), lambda span: span[1])
            own = of_views(views, page.after, spans[-1][1] if spans else 0)
            hours = read_hours(connection, own, maps=False)
            cameras = camera_names(connection, find_farm(connection, farm).id)
        periods: dict[Span, dict[ViewRevision, Sums]] = defaultdict(lambda: defaultdict(Sums))
        for (view_id, hour), sums in hours.items():
            periods[period_at(hour)][views[view_id]] += sums
        response = pb.ListHousePeriodsResponse(next_page_token=token)
        areas = {view: area_in_view(view) for view in views.values()}
        for (begins, ends), seen in periods.items():
            parts = {view: distribution_of(seen[view], areas[view]) for view in _newest([*seen])}
            period = response.periods.add(
                start_time=timestamp(begins),
                end_time=timestamp(ends),
                house=_message(whole_house(parts)),
            )
            for view, part in parts.items():
                camera = camera_name(farm, cameras[view.camera_id])
                period.views.add(camera=camera, floor=view.floor, distribution=_message(part))
        return response

    @needs("read")
    def get_floor_map(self, request: pb.GetFloorMapRequest, grant: Grant) -> pb.GetFloorMapResponse:
        farm, name = grant.child(request.pen, "pen")
        with self._database.read() as connection:
            camera = find_camera(connection, *grant.child(request.camera, "camera"))
            pen, views = _find_house(connection, farm, name)
            ids = [view.id for view in views.values() if view.camera_id == camera.id]
            moment = micros(request.time) or last_hour(connection, ids) or 0
            start, end = _period_at(pen, request.period, moment)
            seen: dict[ViewRevision, Sums] = defaultdict(Sums)
            hours = read_hours(connection, of_views(ids, start, end), maps=True)
            for (view_id, _), sums in hours.items():
                seen[views[view_id]] += sums
            if not (shown := _newest([*seen])):
                raise ServiceError("NOT_FOUND", "that camera has no counted frame of the pen then")
            frame = last_counted(connection, shown[0], start, end) if request.draw else None
        birds = np.sum([seen[view].grid / seen[view].frames for view in shown], axis=0)
        floor = Floor([Zone("pen", view.zone) for view in shown if view.zone], shown[0].rectangle)
        response = pb.GetFloorMapResponse(
            start_time=timestamp(start),
            end_time=timestamp(end),
            columns=COLUMNS,
            birds=birds.ravel(),
            area_m2=floor.cells.ravel() if floor.rectangle else (),
        )
        if request.draw:
            image = self._objects.get(frame.key) if frame and frame.has_picture else None
            picture = Picture.open(image) if image else Picture.from_pixels(_NO_PICTURE)
            first, last = (to_datetime(each, find_zone(pen.time_zone)) for each in (start, end))
            caption = f"{first:%Y-%m-%d}" + f", {first:%H:%M} to {last:%H:%M}" * (
                end - start == HOUR
            )
            response.image = encode_jpeg(draw_floor_map(picture, birds, floor, caption))
        return response


def _find_house(
    connection: Connection, farm: str, name: str
) -> tuple[PenRow, dict[int, ViewRevision]]:
    """With every view that it has had."""
    pen = find_pen(connection, farm, name)
    views = view_revisions(connection, "pen", [pen.id])[pen.id]
    if "chicken" not in (pen.species, *(view.species for view in views)):
        raise ServiceError("FAILED_PRECONDITION", f"{name} holds pigs; this is only for chickens")
    return pen, {view.id: view for view in views}


def _period_at(pen: PenRow, period: int, moment: Micros) -> Span:
    if period not in _MOST_HOURS:
        raise ServiceError("INVALID_ARGUMENT", "the period must be an hour or a day")
    zone = find_zone(pen.time_zone)
    hour = hour_start(moment, zone)
    return day_span(moment, zone) if period == aggregation_pb2.PERIOD_DAY else (hour, hour + HOUR)


def _newest(views: Sequence[ViewRevision]) -> list[ViewRevision]:
    """Where a camera's views were edited in a period, only the frames after the edit are used."""
    edits = {view.camera_id: view.since for view in sorted(views, key=lambda view: view.since)}
    return sorted((v for v in views if v.until > edits[v.camera_id]), key=lambda v: v.camera_id)


def _message(figures: Distribution) -> pb.Distribution:
    return pb.Distribution(**{k: v and round(v, 3) for k, v in figures._asdict().items()})
