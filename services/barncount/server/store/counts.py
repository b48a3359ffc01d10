"""Reading the counts of one pen, or of many with the same few queries."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, Self, TypeAlias, TypeVar

from sqlalchemy import Connection, select, tuple_

from barncount.domain.inventory import Inventory, ViewCount, take_inventory
from barncount.domain.times import SECOND, Micros, find_zone
from barncount.domain.views import ViewRevision
from barncount.server.store.count_queries import (
    WITH_RESULTS,
    Passes,
    Span,
    counts_in,
    models_in,
    newest_by_view,
)
from barncount.server.store.lookup import PenRow
from barncount.server.store.packed_counts import packed_in_order
from barncount.server.store.passes import SHOWN_COUNTS
from barncount.server.store.schema.farms import cameras, views
from barncount.server.store.schema.frames import counts, results

Answer = TypeVar("Answer")
_Query: TypeAlias = Callable[[Connection, Sequence[Span], Passes], Sequence[Answer]]
Reading: TypeAlias = tuple[int, Micros, Callable[["PenCounts"], Answer]]
"""A pen's id, the time up to which its counts are left out, and what to work out from the rest."""
_AT_ONCE = 1000  # Bounds the counts that are held in memory.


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
    """The `Counts` of domain.inventory, leaving out those at or before `after`."""

    def __init__(
        self, connection: Connection, pen_id: int, after: Micros = -1, **passes: int
    ) -> None:
        self._connection, self._pen, self._after, self._passes = connection, pen_id, after, passes

    def after(self, moment: Micros) -> Self:
        """The same, leaving out the counts up to that moment too."""
        later = copy(self)
        later._after = max(self._after, moment)
        return later

    def newest(self, until: Micros, views: Sequence[ViewRevision] | None = None) -> Micros | None:
        found = self._ask(newest_by_view, self._after, until)
        ids = found if views is None else [view.id for view in views if view.id in found]
        return max((found[view_id] for view_id in ids), default=None)

    def between(self, after: Micros, until: Micros) -> Sequence[ViewCount]:
        return self._ask(counts_in, max(after, self._after), until)

    def models(self, until: Micros) -> list[str]:
        return sorted(self._ask(models_in, self._after, until))

    def _ask(self, query: _Query[Answer], after: Micros, until: Micros) -> Answer:
        return query(self._connection, [Span(self._pen, after, until)], self._passes)[0]


class _UnansweredError(Exception):
    """Its arguments are a query and a span."""


class _AnsweredCounts(PenCounts):
    def __init__(self, answers: Mapping[Any, Answer], pen_id: int, after: Micros) -> None:
        self._answers, self._pen, self._after = answers, pen_id, after

    def _ask(self, query: _Query[Answer], after: Micros, until: Micros) -> Any:
        question = query, Span(self._pen, after, until)
        if question not in self._answers:
            raise _UnansweredError(*question)
        return self._answers[question]


def read_together(
    connection: Connection, readings: Sequence[Reading[Answer]], **passes: int
) -> list[Answer]:
    """The result of each, with about as many queries as the longest would make alone.

    A reading is stopped at its first new question. All those questions are asked together, and
    the readings start again. So a reading must have no side effects, and not read the clock.
    """
    results: dict[int, Answer] = {}
    for first in range(0, len(readings), _AT_ONCE):
        waiting = dict(enumerate(readings[first : first + _AT_ONCE], first))
        answers: dict[tuple[_Query[Any], Span], Any] = {}
        while waiting:
            asked = defaultdict(list)
            for place, (pen_id, after, work_out) in list(waiting.items()):
                try:
                    results[place] = work_out(_AnsweredCounts(answers, pen_id, after))
                    del waiting[place]
                except _UnansweredError as question:
                    asked[question.args[0]].append(question.args[1])
            for query, spans in asked.items():
                for span, answer in zip(spans, query(connection, spans, passes), strict=True):
                    answers[query, span] = answer
    return [results[place] for place in range(len(readings))]


def inventories_of(
    connection: Connection,
    pens: Sequence[PenRow],
    revisions: Mapping[int, Sequence[ViewRevision]],
    moment: Micros,
) -> dict[int, Inventory]:
    """What was counted before a pause says nothing of the animals after it."""

    def inventory(pen: PenRow, since_pause: PenCounts) -> Inventory:
        if pen.pause.covers(moment):
            return Inventory("paused", pen.pause.describe(find_zone(pen.time_zone)))
        return take_inventory(since_pause, revisions[pen.id], pen.window_seconds * SECOND, moment)

    readings = [(pen.id, pen.pause.until - 1, partial(inventory, pen)) for pen in pens]
    return dict(zip((pen.id for pen in pens), read_together(connection, readings), strict=True))


def frame_counts(
    connection: Connection,
    pen_id: int,
    after: tuple[Micros, int],
    before: tuple[Micros, int],
    limit: int,
    newest_first: bool = False,
) -> list[FrameCount]:
    """In order of capture time and view, between two such pairs."""
    order = (counts.c.captured_at, counts.c.view_id)
    query = (
        select(*order, counts.c.animals, results.c.status, results.c.reason, results.c.model)
        .add_columns(cameras.c.name, views.c.floor, views.c.revision, counts.c.low, counts.c.high)
        .select_from(WITH_RESULTS.join(views, views.c.id == counts.c.view_id).join(cameras))
        .where(counts.c.pen_id == pen_id, tuple_(*order) > after, tuple_(*order) < before)
        .where(SHOWN_COUNTS)
        .order_by(*(column.desc() if newest_first else column for column in order))
        .limit(limit)
    )
    rows = [FrameCount(*row) for row in connection.execute(query)]
    packed = _packed_frame_counts(connection, pen_id, after, before, newest_first)
    both = heapq.merge(rows, packed, key=attrgetter("captured_at", "view_id"), reverse=newest_first)
    return list(islice(both, limit))


def _packed_frame_counts(
    connection: Connection,
    pen_id: int,
    after: tuple[Micros, int],
    before: tuple[Micros, int],
    newest_first: bool,
) -> Iterator[FrameCount]:
    query = select(views.c.id, cameras.c.name, views.c.floor, views.c.revision).join(cameras)
    places = {
        row.id: {"camera": row.name, "floor": row.floor, "revision": row.revision}
        for row in connection.execute(query.where(views.c.pen_id == pen_id))
    }
    for count in packed_in_order(connection, (pen_id, after[0] - 1, before[0]), {}, newest_first):
        if after < count[:2] < before:
            figures = count._asdict()
            del figures["fractional"], figures["hidden"]
            yield FrameCount(**figures, **places[count.view_id])
