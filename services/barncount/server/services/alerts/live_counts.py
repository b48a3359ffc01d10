"""A pen's counts as its frames got them on arrival. Alerts never see a recount."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from barncount.domain.book import Entry
from barncount.domain.inventory import Window, last_complete
from barncount.domain.times import FOREVER, MAX_AHEAD, SECOND, CountingHours, Micros
from barncount.domain.views import ViewRevision
from barncount.server.store.book import books_of
from barncount.server.store.counts import PenCounts, read_together
from barncount.server.store.lookup import PenRow
from barncount.server.store.schema.columns import LIVE

Answer = TypeVar("Answer")
_PENS_AT_ONCE = 50  # Each may hold hours of counts in memory.


@dataclass(frozen=True)
class LiveCounts:
    counts: PenCounts
    pen: PenRow
    views: Sequence[ViewRevision]
    moment: Micros
    windows: dict[tuple[int, Micros, Micros], Window | None]
    """Those worked out so far, as `read_together` starts a reading again after each query."""

    @property
    def span(self) -> Micros:
        return span_of(self.pen)

    def after(self, moment: Micros) -> PenCounts:
        return self.counts.after(moment)

    def newest(self) -> Micros:
        return self.counts.newest(self.moment + MAX_AHEAD) or 0

    def window(self, after: Micros, until: Micros) -> Window | None:
        if (key := (self.pen.id, after, until)) not in self.windows:
            self.windows[key] = last_complete(self.after(after), self.views, until - after, until)
        return self.windows[key]


@dataclass(frozen=True)
class LiveReader:
    connection: Connection
    revisions: Mapping[int, Sequence[ViewRevision]]
    moment: Micros

    def read(
        self, pens: Sequence[PenRow], work_out: Callable[[LiveCounts, Sequence[Entry]], Answer]
    ) -> dict[int, Answer]:
        """By the pen's id. `work_out` gets its counts and its book, and has no side effects."""

        def reading(pen: PenRow, book: Sequence[Entry], counts: PenCounts) -> Answer:
            live = LiveCounts(counts, pen, self.revisions[pen.id], self.moment, windows)
            return work_out(live, book)

        found: dict[int, Answer] = {}
        for first in range(0, len(pens), _PENS_AT_ONCE):
            windows: dict[tuple[int, Micros, Micros], Window | None] = {}
            some = {pen.id: pen for pen in pens[first : first + _PENS_AT_ONCE]}
            books = books_of(self.connection, some)
            readings = [(n, -1, partial(reading, pen, books[n])) for n, pen in some.items()]
            found |= zip(some, read_together(self.connection, readings, before=LIVE), strict=True)
        return found


def hours_of(pen: PenRow) -> CountingHours:
    return CountingHours.parse(pen.counting_hours) or CountingHours()


def span_of(pen: PenRow) -> Micros:
    """How far back an alert looks. Half of short counting hours, or it would never fit."""
    most = hours_of(pen).length // 2 if pen.counting_hours else FOREVER
    return min(pen.alert_after_seconds * SECOND, most)
