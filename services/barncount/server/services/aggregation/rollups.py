"""Hours are recomputed from their counts whenever one changes, and days are read from the hours."""

import math
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from barncount.domain.estimate import estimate_day
from barncount.domain.inventory import hour_window
from barncount.domain.times import (
    DAY,
    FOREVER,
    HOUR,
    MINUTE,
    Micros,
    day_span,
    find_zone,
    hour_start,
    now,
)
from barncount.domain.views import ViewRevision
from barncount.server.store import hours
from barncount.server.store.counts import PenCounts, read_together
from barncount.server.store.database import Database
from barncount.server.store.frames import forgotten_before
from barncount.server.store.hours import Rollup
from barncount.server.store.lookup import PenRow, pens_where, view_revisions
from barncount.server.store.schema.farms import pens

_HOURS_A_COMMIT = 24
_COMMITS_A_CALL = 10  # A call that finds more to do answers with a shorter page.
LONGEST_DAY = 26
_GRACE = MINUTE  # For the last frames of an hour to be counted.


class Periods(NamedTuple):
    found: list[tuple[Rollup, Micros]]
    """Each with its end."""
    stopped_at: Micros | None
    """Where to go on, if the hours from there are still to be brought up to date."""


def keep_up(database: Database) -> bool:
    """Roll up the hours that have ended, a day of each pen in turn. Returns whether more wait.

    It stops where another replica is at work.
    """
    moment, is_behind = now() - _GRACE, False
    with database.read() as connection:
        changed = hours.changed_pens(connection, before=moment - HOUR)
    for pen_id, zone in changed.items():
        started, end = time.monotonic(), hour_start(moment, find_zone(zone))
        with database.write() as connection:
            if not hours.take_turn(connection):
                return False
            is_behind |= _refresh_some(connection, pen_id, 0, end) < end
        time.sleep(
            time.monotonic() - started
        )  # Nobody waits for this, so frames get half the time.
    return is_behind


def refresh(
    database: Database, pen_id: int, start: Micros, end: Micros, commits: float = math.inf
) -> Micros:
    """Bring a pen's hours up to date, in commits short enough to let frames in between.

    Returns how far it got, which is `end` unless it has used up its commits.
    """
    with database.read() as connection:
        if not hours.changed_quarters(connection, pen_id, start, end, limit=1):
            return end
    while start < end and commits > 0:
        commits -= 1
        with database.write() as connection:
            start = _refresh_some(connection, pen_id, start, end)
    return start


def _refresh_some(connection: Connection, pen_id: int, start: Micros, end: Micros) -> Micros:
    hours.lock_pen(connection, pen_id)
    zone = find_zone(pens_where(connection, pens.c.id == pen_id)[0].time_zone)
    revisions = view_revisions(connection, "pen", [pen_id])[pen_id]
    marks: dict[Micros, dict[Micros, int]] = defaultdict(dict)
    first = hours.changed_quarters(connection, pen_id, start, end, 4 * _HOURS_A_COMMIT + 1)
    for quarter, version in first.items():
        marks[hour_start(quarter, zone)][quarter] = version
    due, later = list(marks)[:_HOURS_A_COMMIT], list(marks)[_HOURS_A_COMMIT:]
    forgotten = forgotten_before(connection)
    whole = [hour for hour in due if not forgotten or hour >= forgotten]
    readings = [(pen_id, hour - 1, partial(_roll_up, revisions, hour)) for hour in whole]
    rollups = dict(zip(whole, read_together(connection, readings), strict=True))
    hours.replace_hours(connection, pen_id, rollups)
    hours.clear_marks(connection, pen_id, [mark for hour in due for mark in marks[hour].items()])
    return later[0] if later else end


def _roll_up(revisions: Sequence[ViewRevision], hour: Micros, counts: PenCounts) -> Rollup | None:
    models = counts.models(hour + HOUR - 1)
    window = hour_window(counts, revisions, hour)
    return Rollup(hour, window.estimate, models) if window else None


def list_hours(database: Database, pen: PenRow, start: Micros, end: Micros, limit: int) -> Periods:
    """The hours that overlap the span."""
    start = start - HOUR + 1
    reached = min(end, refresh(database, pen.id, start, end + HOUR, _COMMITS_A_CALL))
    with database.read() as connection:
        found = hours.read_hours(connection, pen.id, start, reached, limit)
    return Periods(
        [(hour, hour.start + HOUR) for hour in found], reached if reached < end else None
    )


def list_days(database: Database, pen: PenRow, start: Micros, end: Micros, limit: int) -> Periods:
    zone = find_zone(pen.time_zone)
    start, end = day_span(start, zone)[0], day_span(min(end - 1, FOREVER - DAY), zone)[1]
    reached = day_span(refresh(database, pen.id, start, end, _COMMITS_A_CALL), zone)[0]
    with database.read() as connection:
        found = hours.read_hours(connection, pen.id, start, reached, limit * LONGEST_DAY)
    days: list[tuple[Rollup, Micros]] = []
    first = 0
    while first < len(found) and len(days) < limit:
        midnight, next_midnight = day_span(found[first].start, zone)
        last = bisect_left(found, next_midnight, first + 1, key=lambda hour: hour.start)
        parts, first = found[first:last], last
        models = sorted({model for hour in parts for model in hour.models})
        day = Rollup(midnight, estimate_day([hour.estimate for hour in parts]), models)
        days.append((day, next_midnight))
    return Periods(days, reached if reached < end else None)
