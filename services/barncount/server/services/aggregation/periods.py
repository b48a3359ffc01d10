"""Hours and days beside the herd book, for one pen or for all the pens of a farm."""

from bisect import bisect_left
from operator import attrgetter

from sqlalchemy import Connection

from barncount.client.wire import SPECIES, estimate_message, trust_value
from barncount.domain.attention import difference_in_period
from barncount.domain.book import balance_at
from barncount.domain.names import pen_name
from barncount.domain.times import DAY, SECOND, Micros, day_span, find_zone, now
from barncount.domain.trust import level_of_period
from barncount.server.services.aggregation.rollups import list_days
from barncount.server.store.book import entries_of
from barncount.server.store.database import Database
from barncount.server.store.hours import Rollup, first_counted
from barncount.server.store.lookup import FarmRow, PenRow, pens_where, view_revisions
from barncount.server.store.schema.farms import pens
from barncount.server.store.trust import level_changes
from barncount.v1 import aggregation_pb2 as pb

_LONGEST_GAP = 92 * DAY  # Or one frame dated 1970 would add 20,000 blank days.
_FEWEST_DAYS = 7  # On a page, so that a large farm's books are not read again for each day.


class PenPast:
    """A pen's book and trust through time."""

    def __init__(self, connection: Connection, pen: PenRow) -> None:
        self._area, self._now = pen.floor_area_m2, now()
        self._book, self._levels = entries_of(connection, pen.id), level_changes(connection, pen.id)

    def describe(
        self, count: pb.PeriodCount, start: Micros, end: Micros, rollup: Rollup | None
    ) -> None:
        """It fills `count` in place, as protobuf copies a message that it is given."""
        count.start_time.seconds, count.end_time.seconds = start // SECOND, end // SECOND
        first, last = (bisect_left(self._book, t, key=attrgetter("at")) for t in (start, end))
        booked = [balance_at(self._book, start - 1), *(e.balance for e in self._book[first:last])]
        if booked[0] is not None:
            count.expected_at_start = booked[0]
        if booked[-1] is not None:
            count.expected_count = booked[-1]
        if rollup:
            count.estimate.CopyFrom(estimate_message(rollup.estimate, self._area))
            count.models.extend(rollup.models)
            count.trust = trust_value(level_of_period(self._levels, start, min(end, self._now)))
            if (difference := difference_in_period(rollup.estimate.count, booked)) is not None:
                count.difference = difference


def list_pen_days(
    database: Database, farm: FarmRow, after: Micros, end: Micros, rows: int
) -> tuple[list[pb.PenDay], Micros | None]:
    """About that many rows, and where to go on if there are more."""
    with database.read() as connection:
        own = pens_where(connection, pens.c.farm_id == farm.id)
        revisions = view_revisions(connection, "pen", [pen.id for pen in own])
        set_up = min((view.since for each in revisions.values() for view in each), default=now())
        wanted = max(_FEWEST_DAYS, rows // max(1, len(own)))
        days = _days(connection, farm, set_up, after, end, wanted + 1)
        pasts = {pen.id: PenPast(connection, pen) for pen in own}
    if not days:
        return [], None
    following = days.pop()[0] if len(days) > wanted else None
    counted: dict[tuple[int, Micros], Rollup] = {}
    for pen in own:
        found, stopped_at = list_days(database, pen, days[0][0], days[-1][1], len(days))
        counted |= {(pen.id, day.start): day for day, _ in found}
        if stopped_at:
            following = min(stopped_at, following or stopped_at)
    # A removed pen's views ended with it.
    removed_at = {
        pen.id: max((view.until for view in revisions[pen.id]), default=0)
        for pen in own
        if pen.removed
    }
    result = []
    for start, ends in days:
        if following and start >= following:
            break
        for pen in own:
            rollup = counted.get((pen.id, start))
            if rollup or start < removed_at.get(pen.id, ends):
                name, species = pen_name(farm.name, pen.name), SPECIES[pen.species]
                result.append(row := pb.PenDay(pen=name, species=species, barn=pen.barn))
                pasts[pen.id].describe(row.day, start, ends, rollup)
    return result, following


def _days(
    connection: Connection, farm: FarmRow, set_up: Micros, after: Micros, end: Micros, limit: int
) -> list[tuple[Micros, Micros]]:
    """Each day since the farm was set up, and before that, those of the old footage it has."""
    zone, days = find_zone(farm.time_zone), list[tuple[Micros, Micros]]()
    moment, end = max(0, day_span(after, zone)[0]), min(end, now())
    while len(days) < limit:
        if moment < set_up:
            counted = min(set_up, first_counted(connection, farm.id, moment))
            if counted - moment > _LONGEST_GAP or first_counted(connection, farm.id, 0) > moment:
                moment = counted
        if (day := day_span(moment, zone))[0] >= end:
            break
        days.append(day)
        moment = day[1]
    return days
