"""A recount's days, as history shows them without it and with it."""

from collections.abc import Iterator
from itertools import groupby, islice

from sqlalchemy import Connection, select, tuple_

from barncount.client.wire import estimate_message, timestamp
from barncount.domain.estimate import estimate_day
from barncount.domain.inventory import hour_window
from barncount.domain.names import pen_name
from barncount.domain.times import HOUR, Micros, day_span, find_zone, hour_start
from barncount.server.store.counts import PenCounts
from barncount.server.store.hours import QUARTER
from barncount.server.store.lookup import PenRow, pens_where, view_revisions
from barncount.server.store.schema.farms import pens
from barncount.server.store.schema.tasks import recounted
from barncount.server.store.tasks import Task
from barncount.v1.aggregation_pb2 import Estimate
from barncount.v1.recounts_pb2 import DayComparison

_QUARTERS_A_DAY = 26 * HOUR // QUARTER


def compare_days(
    connection: Connection, recount: Task, first: tuple[int, Micros], limit: int
) -> Iterator[tuple[tuple[int, Micros], DayComparison]]:
    """From that pen and time on. Each comes with where the next one starts."""
    zone, order = find_zone(recount.time_zone), (recounted.c.pen_id, recounted.c.quarter)
    query = select(recounted).filter_by(recount_id=recount.id).where(tuple_(*order) >= first)
    rows = connection.execute(query.order_by(*order).limit(limit * _QUARTERS_A_DAY)).all()
    days = groupby(rows, lambda row: (row.pen_id, day_span(row.quarter, zone)))
    for (pen_id, (start, end)), group in islice(days, limit):
        quarters, (pen,) = list(group), pens_where(connection, pens.c.id == pen_id)
        hours = sorted({hour_start(moment, zone) for moment in range(start, end, QUARTER)})
        yield (
            (pen_id, end),
            DayComparison(
                pen=pen_name(recount.farm, pen.name),
                start_time=timestamp(start),
                before=_day(connection, pen, hours, before=recount.id),
                after=_day(connection, pen, hours, before=recount.id, also=recount.id),
                frames_recounted=sum(quarter.frames for quarter in quarters),
                frames_without_picture=sum(quarter.without_picture for quarter in quarters),
            ),
        )


def _day(
    connection: Connection, pen: PenRow, hours: list[Micros], **passes: int
) -> Estimate | None:
    revisions = view_revisions(connection, "pen", [pen.id])[pen.id]
    windows = (
        hour_window(PenCounts(connection, pen.id, hour - 1, **passes), revisions, hour)
        for hour in hours
    )
    estimates = [window.estimate for window in windows if window]
    return estimate_message(estimate_day(estimates), pen.floor_area_m2) if estimates else None
