"""AggregationService."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace

from barncount.client.wire import (
    STATUSES,
    estimate_message,
    micros,
    span_of,
    timestamp,
    trust_value,
)
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.domain.book import balance_at
from barncount.domain.names import camera_name
from barncount.domain.pauses import PAUSED
from barncount.domain.times import SECOND, now
from barncount.domain.trust import level_of_period
from barncount.server.rpc.paging import Name, Number, Page, token_after
from barncount.server.rpc.routes import needs
from barncount.server.services.aggregation.inventories import farm_inventory, pen_inventories
from barncount.server.services.aggregation.pictures import Drawn, find_picture
from barncount.server.services.aggregation.rollups import list_days, list_hours
from barncount.server.services.aggregation.watching import Watchers
from barncount.server.store.book import entries_of
from barncount.server.store.counts import FrameCount, frame_counts
from barncount.server.store.database import Database
from barncount.server.store.lookup import farms_after, find_farm, find_pen, not_found
from barncount.server.store.objects import Objects
from barncount.server.store.trust import level_changes
from barncount.v1 import aggregation_pb2 as pb

_PERIODS = {pb.PERIOD_HOUR: list_hours, pb.PERIOD_DAY: list_days}


class AggregationService:
    descriptor = pb.DESCRIPTOR.services_by_name["AggregationService"]

    def __init__(self, database: Database, objects: Objects, watchers: Watchers) -> None:
        self._database, self._objects, self._watchers = database, objects, watchers

    @needs("read")
    def get_pen_inventory(
        self, request: pb.GetPenInventoryRequest, grant: Grant
    ) -> pb.GetPenInventoryResponse:
        farm, name = grant.child(request.pen, "pen")
        with self._database.read() as connection:
            pen = find_pen(connection, farm, name)
            if pen.removed:
                raise not_found(request.pen)
            return pb.GetPenInventoryResponse(inventory=pen_inventories(connection, [pen])[0])

    @needs("read")
    def get_farm_inventory(
        self, request: pb.GetFarmInventoryRequest, grant: Grant
    ) -> pb.GetFarmInventoryResponse:
        name = grant.farm(request.farm)
        with self._database.read() as connection:
            inventory = farm_inventory(connection, find_farm(connection, name))
        return pb.GetFarmInventoryResponse(inventory=inventory)

    @needs("read")
    def list_farm_inventories(
        self, request: pb.ListFarmInventoriesRequest, grant: Grant
    ) -> pb.ListFarmInventoriesResponse:
        page = Page(request, Name, "")
        with self._database.read() as connection:
            found = farms_after(connection, grant.farms, page.after, page.limit)
            farms, token = page.cut(found, lambda farm: farm.name)
            inventories = [farm_inventory(connection, farm) for farm in farms]
        return pb.ListFarmInventoriesResponse(inventories=inventories, next_page_token=token)

    @needs("read")
    async def watch_inventory(
        self, request: pb.WatchInventoryRequest, grant: Grant
    ) -> AsyncIterator[pb.WatchInventoryResponse]:
        async with aclosing(self._watchers.follow(grant.farm(request.farm))) as changes:
            async for change in changes:
                yield change

    @needs("read")
    def list_frame_counts(
        self, request: pb.ListFrameCountsRequest, grant: Grant
    ) -> pb.ListFrameCountsResponse:
        (farm, name), (start, end) = grant.child(request.pen, "pen"), span_of(request)
        page = Page(request, tuple[Number, Number], (start, 0))
        with self._database.read() as connection:
            pen = find_pen(connection, farm, name)
            found = frame_counts(connection, pen.id, page.after, end, page.limit)
        rows, token = page.cut(found, lambda row: (row.captured_at, row.view_id))
        counts = [
            pb.FrameCount(
                camera=camera_name(farm, row.camera),
                capture_time=timestamp(row.captured_at),
                status=STATUSES[row.status],
                reason=row.reason or "",
                count=row.animals,
                low=row.low,
                high=row.high,
                floor=row.floor,
                model=row.model,
                view_revision=row.revision,
            )
            for row in map(_as_seen_by_its_pen, rows)
        ]
        return pb.ListFrameCountsResponse(counts=counts, next_page_token=token)

    @needs("read")
    def list_period_counts(
        self, request: pb.ListPeriodCountsRequest, grant: Grant
    ) -> pb.ListPeriodCountsResponse:
        (farm, name), (start, end) = grant.child(request.pen, "pen"), span_of(request)
        if request.period not in _PERIODS:
            raise ServiceError("INVALID_ARGUMENT", "the period must be an hour or a day")
        page = Page(request, Number, start)
        with self._database.read() as connection:
            pen = find_pen(connection, farm, name)
            book, levels = entries_of(connection, pen.id), level_changes(connection, pen.id)
        found, stopped_at = _PERIODS[request.period](
            self._database, pen, page.after, end, page.limit
        )
        periods, token = page.cut(found, lambda period: period[1])
        if stopped_at and not token:
            token = token_after(stopped_at)
        response = pb.ListPeriodCountsResponse(next_page_token=token)
        for rollup, ends in periods:  # In place, as protobuf copies a message that it is given.
            count = response.counts.add(
                models=rollup.models, expected_count=balance_at(book, ends - 1)
            )
            count.trust = trust_value(level_of_period(levels, rollup.start, min(ends, now())))
            count.start_time.seconds = rollup.start // SECOND
            count.end_time.seconds = ends // SECOND
            count.estimate.CopyFrom(estimate_message(rollup.estimate, pen.floor_area_m2))
        return response

    @needs("read")
    def get_picture(self, request: pb.GetPictureRequest, grant: Grant) -> pb.GetPictureResponse:
        camera, moment = grant.child(request.camera, "camera"), micros(request.capture_time)
        drawn: Drawn = (
            "second opinion" if request.second_opinion else "count" if request.overlay else None
        )
        image = find_picture(self._database, self._objects, camera, moment, drawn)
        return pb.GetPictureResponse(image=image)


def _as_seen_by_its_pen(row: FrameCount) -> FrameCount:
    """A frame is counted for a camera's other pens while one of them is paused."""
    is_paused = row.status == "counted" and row.animals is None
    return replace(row, status="unusable", reason=PAUSED) if is_paused else row
