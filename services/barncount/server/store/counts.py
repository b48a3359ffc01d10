"""Reading a pen's counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select, tuple_

from barncount.domain.estimate import Count
from barncount.domain.inventory import Inventory, ViewCount, take_inventory
from barncount.domain.times import SECOND, Micros, find_zone
from barncount.domain.views import ViewRevision
from barncount.server.store.lookup import PenRow
from barncount.server.store.passes import SHOWN_COUNTS
from barncount.server.store.schema.farms import cameras, views
from barncount.server.store.schema.frames import counts, results

_usable = (
    SHOWN_COUNTS,
    counts.c.animals.is_not(None),
    counts.c.captured_at > bindparam("after"),
    counts.c.captured_at <= bindparam("until"),
)
_of_pen = counts.c.pen_id == bindparam("pen")
_newest = select(counts.c.captured_at).where(*_usable).order_by(counts.c.captured_at.desc())
_NEWEST = _newest.where(_of_pen).limit(1)
_NEWEST_OF_VIEW = _newest.where(counts.c.view_id == bindparam("view")).limit(1)
_unrounded = func.coalesce(counts.c.fractional, counts.c.animals)
_range = counts.c.low, counts.c.high
_BETWEEN = select(
    counts.c.view_id, counts.c.captured_at, _unrounded, *_range, counts.c.hidden
).where(_of_pen, *_usable)
_with_results = counts.join(
    results, (results.c.frame_id == counts.c.frame_id) & (results.c.pass_id == counts.c.pass_id)
)
_MODELS = select(results.c.model).select_from(_with_results).where(_of_pen, *_usable).distinct()


@dataclass(frozen=True)
class FrameCount:
    captured_at: Micros
    view_id: int
    animals: int | None
    status: str
    reason: str | None
    model: str
    camera: str
    floor: str
    revision: int
    low: int | None
    high: int | None


class PenCounts:
    """The `Counts` of domain.inventory, leaving out those at or before `after`.

    `passes` has the parameters of store.passes, where they are not those that history shows.
    """

    def __init__(
        self, connection: Connection, pen_id: int, after: Micros = -1, **passes: int
    ) -> None:
        self._connection, self._pen, self._after, self._passes = connection, pen_id, after, passes

    def newest(self, until: Micros, views: Sequence[ViewRevision] | None = None) -> Micros | None:
        span = self._span(self._after, until)
        if views is None:
            times = [self._connection.scalar(_NEWEST, span)]
        else:
            times = [self._connection.scalar(_NEWEST_OF_VIEW, span | {"view": v.id}) for v in views]
        return max((time for time in times if time is not None), default=None)

    def between(self, after: Micros, until: Micros) -> Sequence[ViewCount]:
        rows = self._connection.execute(_BETWEEN, self._span(after, until))
        return [(view, at, Count(n, low, high, hidden)) for view, at, n, low, high, hidden in rows]

    def models(self, until: Micros) -> list[str]:
        return sorted(self._connection.scalars(_MODELS, self._span(self._after, until)))

    def _span(self, after: Micros, until: Micros) -> dict[str, int]:
        return {"pen": self._pen, "after": max(after, self._after), "until": until} | self._passes


def inventory_of(
    connection: Connection, pen: PenRow, revisions: Sequence[ViewRevision], moment: Micros
) -> Inventory:
    """What was counted before a pause says nothing of the animals after it."""
    if pen.pause.covers(moment):
        return Inventory("paused", pen.pause.describe(find_zone(pen.time_zone)))
    counts = PenCounts(connection, pen.id, pen.pause.until - 1)
    return take_inventory(counts, revisions, pen.window_seconds * SECOND, moment)


def frame_counts(
    connection: Connection, pen_id: int, after: tuple[Micros, int], before: Micros, limit: int
) -> list[FrameCount]:
    """In order of capture time and view, from just after that pair."""
    order = (counts.c.captured_at, counts.c.view_id)
    query = (
        select(*order, counts.c.animals, results.c.status, results.c.reason, results.c.model)
        .add_columns(cameras.c.name, views.c.floor, views.c.revision, *_range)
        .select_from(_with_results.join(views, views.c.id == counts.c.view_id).join(cameras))
        .where(counts.c.pen_id == pen_id, tuple_(*order) > after, counts.c.captured_at < before)
        .where(SHOWN_COUNTS)
        .order_by(*order)
        .limit(limit)
    )
    return [FrameCount(*row) for row in connection.execute(query)]
