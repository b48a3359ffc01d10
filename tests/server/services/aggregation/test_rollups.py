"""Hours and days after a change of time zone, over counts written straight into the database."""

from dataclasses import replace

import pytest
from sqlalchemy import func, insert, select

from barncount.domain.access import Grant
from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import DAY, FOREVER, HOUR, MINUTE
from barncount.server.services.aggregation.rollups import refresh
from barncount.server.services.aggregation.service import AggregationService
from barncount.server.store import schema
from barncount.server.store.hours import mark_changed
from barncount.v1 import aggregation_pb2 as pb
from tests.server.store.test_store import save

FARM = Farm("north", "UTC", {"pen": Pen("pig")}, {"cam": Camera((View("pen"),), "")})
TIMES = [20_000 * DAY + hour * HOUR + 10 * MINUTE for hour in range(12 * 24)]


@pytest.fixture
def history(database):
    save(database, FARM)
    same = {"pen_id": 1, "view_id": 1, "pass_id": 0, "frame_id": 1, "animals": 7}
    with database.write() as connection:
        connection.execute(insert(schema.frames.counts), [same | {"captured_at": t} for t in TIMES])
        mark_changed(connection, [(1, moment) for moment in TIMES])
    refresh(database, 1, 0, FOREVER)
    return database


def test_a_zone_whose_hours_start_at_the_same_minute_keeps_them(history):
    save(history, replace(FARM, time_zone="America/Chicago"))
    with history.read() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.history.hours)) == len(
            TIMES
        )


@pytest.mark.parametrize("period", [pb.PERIOD_HOUR, pb.PERIOD_DAY])
def test_a_long_rebuild_is_spread_over_pages_that_miss_nothing(history, period):
    save(history, replace(FARM, time_zone="Asia/Kolkata"))
    request = pb.ListPeriodCountsRequest(pen="farms/north/pens/pen", period=period, page_size=1000)
    service, frames = AggregationService(history, None, None), []
    while not frames or request.page_token:
        page = service.list_period_counts(request, Grant("read", None))
        frames.append(sum(count.estimate.frames for count in page.counts))
        request.page_token = page.next_page_token
    assert (len(frames), sum(frames)) == (2, len(TIMES))
