"""Keep a week of each verified pen's hours, and look in it for a small loss."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, select

from barncount.domain.alerts import Bias
from barncount.domain.estimate import Count, mean_in_view
from barncount.domain.losses import KEPT, Shortfall, shortfall
from barncount.domain.times import DAY, FOREVER, HOUR, MINUTE, Micros, find_zone
from barncount.domain.views import ViewRevision
from barncount.server.services.alerts.biases import BookOutline
from barncount.server.services.alerts.live_counts import LiveReader, hours_of
from barncount.server.store.database import upsert
from barncount.server.store.lookup import PenRow
from barncount.server.store.schema.alerts import hourly_shares as table
from barncount.server.store.schema.columns import LIVE
from barncount.server.store.schema.farms import pens
from barncount.server.store.schema.frames import counts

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
# The last hour's counts are not packed yet.
_MEANS = (
    select(counts.c.view_id, func.avg(func.coalesce(counts.c.fractional, counts.c.animals)))
    .where(counts.c.pen_id.in_(bindparam("ids", expanding=True)), counts.c.pass_id == LIVE)
    .where(counts.c.captured_at.between(bindparam("first"), bindparam("last")))
    .group_by(counts.c.view_id)
)


class SmallLosses:
    """For one check of a farm. Each hour is worked out once, soon after it has ended."""

    def __init__(
        self,
        reader: LiveReader,
        watched: Sequence[PenRow],
        books: Mapping[int, BookOutline],
        biases: Mapping[int, Bias | None],
    ) -> None:
        self._books, self._end = books, (reader.moment - _SETTLED_AFTER) // HOUR * HOUR
        last, ids = self._end - HOUR, [pen.id for pen in watched]
        rows = reader.connection.execute(_LATEST, {"ids": ids, "last": last}).mappings()
        latest: dict[int, Mapping[Any, Any]] = {row["pen_id"]: row for row in rows}
        verified = [pen for pen in watched if (b := biases[pen.id]) and b.agrees and pen.booked]
        # What ends a hand count's bias also ends the pen's week: another model, view or herd.
        self._ended = latest.keys() - {pen.id for pen in verified}
        due = [pen for pen in verified if latest.get(pen.id, {}).get("start") != last]
        self._new = self._hours_of(reader, due) if due else {}
        self._latest = {pen.id: self._new.get(pen.id) or latest[pen.id] for pen in verified}

    def of(self, pen_id: int) -> Shortfall | None:
        """None for a day after an entry: someone has seen to it, or has changed the herd."""
        hour = self._latest.get(pen_id)
        if not hour or hour["missing"] is None or self._books[pen_id].last_at > self._end - DAY:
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
            table.c.share.is_not(None),
        )
        for pen_id, at, share in reader.connection.execute(earlier).all():
            weeks[pen_id].append((at, share))
        # An hour in which the book changed has no share.
        ids = [pen.id for pen in due if self._books[pen.id].last_at <= start]
        found = reader.connection.execute(
            _MEANS, {"ids": ids, "first": start, "last": self._end - 1}
        )
        means = {view_id: mean for view_id, mean in found if mean is not None}
        for pen in due:
            share = _share(pen, reader.revisions[pen.id], means, start)
            week = weeks[pen.id] + ([] if share is None else [(start, share)])
            missing, is_loss = shortfall(week, self._end, pen.booked or 0) or (None, None)
            figures = {"share": share, "missing": missing, "is_loss": is_loss}
            rows[pen.id] = {"pen_id": pen.id, "start": start, **figures}
        return rows


def _share(
    pen: PenRow, views: Sequence[ViewRevision], means: Mapping[int, float], start: Micros
) -> float | None:
    """None for an hour in which a floor of the pen was not seen, or it was not lit throughout."""
    current = [view for view in views if view.until == FOREVER]
    seen = {view: [Count(means[view.id])] for view in current if view.id in means}
    is_whole = seen and {view.floor for view in seen} == {view.floor for view in current}
    is_lit = hours_of(pen).open_for(start + HOUR - 1, find_zone(pen.time_zone)) >= HOUR - MINUTE
    return mean_in_view(seen) / pen.booked if pen.booked and is_whole and is_lit else None
