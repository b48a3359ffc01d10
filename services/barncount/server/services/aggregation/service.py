"""AggregationService."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from barncount.client.wire import micros, span_of
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.server.rpc.paging import Name, Number, Page, token_after
from barncount.server.rpc.routes import needs
from barncount.server.services.aggregation import inventories
from barncount.server.services.aggregation.frames import frame_message, typical_frames
from barncount.server.services.aggregation.periods import PenPast, list_pen_days
from barncount.server.services.aggregation.pictures import Drawn, find_picture
from barncount.server.services.aggregation.rollups import list_days, list_hours
from barncount.server.services.aggregation.watching import Watchers
from barncount.server.store.book import entries_of
from barncount.server.store.counts import frame_counts
from barncount.server.store.database import Database
from barncount.server.store.lookup import farms_after, find_farm, find_pen, not_found
from barncount.server.store.objects import Objects
from barncount.v1 import aggregation_pb2 as pb

_EVERY_FARM = 2**31 - 1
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
            (inventory,) = inventories.pen_inventories(connection, [pen])
        return pb.GetPenInventoryResponse(inventory=inventory)

    @needs("read")
    def get_farm_inventory(
        self, request: pb.GetFarmInventoryRequest, grant: Grant
    ) -> pb.GetFarmInventoryResponse:
        name = grant.farm(request.farm)
        with self._database.read() as connection:
            inventory = inventories.farm_inventory(connection, find_farm(connection, name))
        return pb.GetFarmInventoryResponse(inventory=inventory)

    @needs("read")
    def list_farm_inventories(
        self, request: pb.ListFarmInventoriesRequest, grant: Grant
    ) -> pb.ListFarmInventoriesResponse:
        page = Page(request, Name, "")
        with self._database.read() as connection:
            found = farms_after(connection, grant.farms, page.after, page.limit)
            farms, token = page.cut(found, lambda farm: farm.name)
            listed = inventories.farm_inventories(connection, farms)
        return pb.ListFarmInventoriesResponse(inventories=listed, next_page_token=token)

    @needs("read")
    def get_overview(self, request: pb.GetOverviewRequest, grant: Grant) -> pb.GetOverviewResponse:
        with self._database.read() as connection:
            if request.farm:
                farms = [find_farm(connection, grant.farm(request.farm))]
            else:
                farms = farms_after(connection, grant.farms, "", _EVERY_FARM)
            return inventories.overview(connection, farms)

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
        after, before, is_backwards = (start, 0), (end, 0), request.newest_first
        page = Page(request, tuple[Number, Number], before if is_backwards else after)
        between = (after, page.after) if is_backwards else (page.after, before)
        with self._database.read() as connection:
            pen = find_pen(connection, farm, name)
            found = frame_counts(connection, pen.id, *between, page.limit, is_backwards)
            book = entries_of(connection, pen.id)
        rows, token = page.cut(found, lambda row: (row.captured_at, row.view_id))
        counts = [frame_message(farm, book, row) for row in rows]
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
            past = PenPast(connection, pen)
        found, stopped_at = _PERIODS[request.period](
            self._database, pen, page.after, end, page.limit
        )
        periods, token = page.cut(found, lambda period: period[1])
        if stopped_at and not token:
            token = token_after(stopped_at)
        response = pb.ListPeriodCountsResponse(next_page_token=token)
        for rollup, ends in periods:
            past.describe(response.counts.add(), rollup.start, ends, rollup)
        return response

    @needs("read")
    def list_pen_days(self, request: pb.ListPenDaysRequest, grant: Grant) -> pb.ListPenDaysResponse:
        name, (start, end) = grant.farm(request.farm), span_of(request)
        page = Page(request, Number, start)
        with self._database.read() as connection:
            farm = find_farm(connection, name)
        days, following = list_pen_days(self._database, farm, page.after, end, page.limit - 1)
        token = token_after(following) if following else ""
        return pb.ListPenDaysResponse(days=days, next_page_token=token)

    @needs("read")
    def get_typical_frames(
        self, request: pb.GetTypicalFramesRequest, grant: Grant
    ) -> pb.GetTypicalFramesResponse:
        (farm, name), (start, end) = grant.child(request.pen, "pen"), span_of(request)
        with self._database.read() as connection:
            pen = find_pen(connection, farm, name)
            book = entries_of(connection, pen.id)
        found = typical_frames(self._database, pen, start, end)
        return pb.GetTypicalFramesResponse(counts=[frame_message(farm, book, row) for row in found])

    @needs("read")
    def get_picture(self, request: pb.GetPictureRequest, grant: Grant) -> pb.GetPictureResponse:
        camera, moment = grant.child(request.camera, "camera"), micros(request.capture_time)
        drawn: Drawn = (
            "second opinion" if request.second_opinion else "count" if request.overlay else None
        )
        image = find_picture(self._database, self._objects, camera, moment, drawn)
        return pb.GetPictureResponse(image=image)
