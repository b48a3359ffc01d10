"""Keep a week of each verified pen's hours, and look in it for a small loss."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select

from barncount.domain.alerts import Bias
from barncount.domain.book import Entry, balance_at
from barncount.domain.estimate import mean_in_view
from barncount.domain.losses import KEPT, Shortfall, shortfall
from barncount.domain.times import DAY, HOUR, MINUTE, Micros, find_zone
from barncount.server.services.alerts.biases import BookOutline
from barncount.server.services.alerts.live_counts import LiveCounts, LiveReader, hours_of
from barncount.server.store.database import upsert
from barncount.server.store.lookup import PenRow
from barncount.server.store.schema.alerts import hourly_shares as table
from barncount.server.store.schema.farms import pens

_SETTLED_AFTER = 5 * MINUTE
_other = table.alias()
_latest_start = select(func.max(_other.c.start)).where(
    _other.c.pen_id == pens.c.id, _other.c.start <= bindparam("last")
)
_LATEST = (
    select(table)
    .select_from(pens)
    .join(table, (pens.c.id == table.c.pen_id) & (table.c.start == _latest_start.scalar_subquery()))
    .where(pens.c.id.in_(bindparam("ids", expanding=True)))
)


class SmallLosses:
    """For one check of a farm. Each hour is worked out once, soon after it has ended."""

    def __init__(
        self, reader: LiveReader, watched: Sequence[PenRow], biases: Mapping[int, Bias | None]
    ) -> None:
        self._end = (reader.moment - _SETTLED_AFTER) // HOUR * HOUR
        last, ids = self._end - HOUR, [pen.id for pen in watched]
        rows = reader.connection.execute(_LATEST, {"ids": ids, "last": last}).mappings()
        latest: dict[int, Mapping[Any, Any]] = {row["pen_id"]: row for row in rows}
        verified = [pen for pen in watched if (b := biases[pen.id]) and b.agrees and pen.booked]
        # What ends a hand count's bias also ends the pen's week: another model, view or herd.
        self._ended = latest.keys() - {pen.id for pen in verified}
        due = [pen for pen in verified if latest.get(pen.id, {}).get("start") != last]
        self._new = self._hours_of(reader, due) if due else {}
        self._latest = {pen.id: self._new.get(pen.id) or latest[pen.id] for pen in verified}

    def of(self, pen_id: int, book: BookOutline) -> Shortfall | None:
        """None for a day after an entry: someone has seen to it, or has changed the herd."""
        hour = self._latest.get(pen_id)
        if not hour or hour["missing"] is None or book.last_at > self._end - DAY:
            return None
        return Shortfall(hour["missing"], hour["is_loss"])

    @property
    def has_changed(self) -> bool:
        return bool(self._new or self._ended)

    def save(self, connection: Connection) -> None:
        if not self.has_changed:
            return
        is_old = table.c.pen_id.in_(self._new) & (table.c.start < self._end - KEPT)
        connection.execute(delete(table).where(is_old | table.c.pen_id.in_(self._ended)))
        if rows := list(self._new.values()):
            connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)

    def _hours_of(self, reader: LiveReader, due: Sequence[PenRow]) -> dict[int, dict[str, Any]]:
        """Each pen's row for the hour that has just ended."""
        start, weeks, rows = self._end - HOUR, defaultdict(list), {}
        earlier = select(table.c.pen_id, table.c.start, table.c.share).where(
            table.c.pen_id.in_([pen.id for pen in due]),
            table.c.start.between(self._end - KEPT, start - 1),
        )
        for pen_id, *hour in reader.connection.execute(earlier):
            weeks[pen_id].append(hour)
        shares = reader.read(due, partial(_share, start=start))
        for pen in due:
            share = shares[pen.id]
            week = [(at, n) for at, n in (*weeks[pen.id], (start, share)) if n is not None]
            missing, is_loss = shortfall(week, self._end, pen.booked or 0) or (None, None)
            figures = {"share": share, "missing": missing, "is_loss": is_loss}
            rows[pen.id] = {"pen_id": pen.id, "start": start, **figures}
        return rows


def _share(live: LiveCounts, book: Sequence[Entry], start: Micros) -> float | None:
    """None for an hour in which the pen was not seen, not lit throughout, or its book changed."""
    end, booked = start + HOUR, balance_at(book, start)
    is_lit = hours_of(live.pen).open_for(end - 1, find_zone(live.pen.time_zone)) >= HOUR - MINUTE
    if not (booked and is_lit and booked == balance_at(book, end)):
        return None
    window = live.window(start - 1, end - 1)
    return mean_in_view(window.seen) / booked if window else None
