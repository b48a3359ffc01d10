"""Keep a week of each verified pen's hours, and look in it for a small loss."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, select

from barncount.domain.alerts import Bias
from barncount.domain.book import Entry, balance_at
from barncount.domain.estimate import mean_in_view
from barncount.domain.losses import KEPT, Shortfall, shortfall
from barncount.domain.times import DAY, HOUR, MINUTE, Micros, find_zone
from barncount.server.services.alerts.live_counts import LiveCounts, hours_of
from barncount.server.store.database import upsert
from barncount.server.store.schema.alerts import hourly_shares as table

_SETTLED_AFTER = 5 * MINUTE


class SmallLosses:
    """For one check of a farm. Each hour is worked out once, soon after it has ended."""

    def __init__(self, connection: Connection, pen_ids: Collection[int], moment: Micros) -> None:
        self._end = (moment - _SETTLED_AFTER) // HOUR * HOUR
        self._hours: dict[int, dict[Micros, float | None]] = defaultdict(dict)
        for row in connection.execute(select(table).where(table.c.pen_id.in_(pen_ids))):
            self._hours[row.pen_id][row.start] = row.share
        self._new: dict[int, float | None] = {}
        self._ended: list[int] = []

    def find(self, live: LiveCounts, book: Sequence[Entry], bias: Bias | None) -> Shortfall | None:
        """What ends a hand count's bias also ends the pen's week: another model, view or herd."""
        pen, last = live.pen, self._end - HOUR
        hours = self._hours[pen.id]
        if not (bias and bias.agrees and pen.booked):
            self._ended += [pen.id] if hours else []
            return None
        if last not in hours:
            hours[last] = self._new[pen.id] = _share(live, book, last)
        if book[-1].at > self._end - DAY:  # Someone has seen to it, or has changed the herd.
            return None
        week = (
            (start, share)
            for start, share in hours.items()
            if share is not None and self._end - KEPT <= start < self._end
        )
        return shortfall(week, self._end, pen.booked)

    @property
    def has_changed(self) -> bool:
        return bool(self._new or self._ended)

    def save(self, connection: Connection) -> None:
        if not self.has_changed:
            return
        is_old = table.c.pen_id.in_(self._new) & (table.c.start < self._end - KEPT)
        connection.execute(delete(table).where(is_old | table.c.pen_id.in_(self._ended)))
        start = self._end - HOUR
        if rows := [{"pen_id": pen, "start": start, "share": s} for pen, s in self._new.items()]:
            connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)


def _share(live: LiveCounts, book: Sequence[Entry], start: Micros) -> float | None:
    """None for an hour in which the pen was not seen, not lit throughout, or its book changed."""
    end, booked = start + HOUR, balance_at(book, start)
    is_lit = hours_of(live.pen).open_for(end - 1, find_zone(live.pen.time_zone)) >= HOUR - MINUTE
    if not (booked and is_lit and booked == balance_at(book, end)):
        return None
    window = live.window(start - 1, end - 1)
    return mean_in_view(window.seen) / booked if window else None
