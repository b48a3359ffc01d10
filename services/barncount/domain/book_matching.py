"""Which of a spreadsheet's rows are in the book already, and where in their days the others go.

A row is an `Entry` here, with an id above every stored one.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import TypeAlias
from zoneinfo import ZoneInfo

from barncount.domain.book import Entry
from barncount.domain.times import FOREVER, SECOND, Micros, day_span, to_datetime

Zones: TypeAlias = Mapping[int, ZoneInfo]
"""By pen."""
_Key: TypeAlias = Callable[[Entry], Hashable]


def day_of(entry: Entry, zones: Zones) -> date:
    return to_datetime(entry.at, zones[entry.pen_id]).date()


def is_newest_first(rows: Iterable[Entry], zones: Zones) -> bool:
    """Whether some pen's dates fall from row to row, and no pen's rise."""
    last: dict[int, Entry] = {}
    rises = set()
    for row in rows:
        above, last[row.pen_id] = last.get(row.pen_id, row), row
        is_timed = not (row.day_only or above.day_only)
        if row.at != above.at and (is_timed or day_of(row, zones) != day_of(above, zones)):
            rises.add(row.at > above.at)
    return rises == {False}


def same_event(one: Entry, other: Entry, zones: Zones) -> bool:
    is_timed = not (one.day_only or other.day_only)
    return _event(one, zones) == _event(other, zones) and (
        not is_timed or _clock(one) == _clock(other)
    )


def pair_up(rows: Iterable[Entry], stored: Iterable[Entry], zones: Zones) -> dict[int, Entry]:
    """By the row's id, the stored entry that is the same event. An entry stands for one row only.

    Notes get edited, so they only choose among entries that are otherwise the same.
    """
    groups: dict[Hashable, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for row in rows:
        groups[_event(row, zones)][0].append(row)
    for entry in stored:
        if group := groups.get(_event(entry, zones)):
            group[1].append(entry)
    pairs: dict[int, Entry] = {}
    for own_rows, entries in groups.values():
        taken: set[int] = set()
        for row_key, entry_key in _CLOSEST_FIRST:
            free: dict[Hashable, deque[Entry]] = defaultdict(deque)
            for entry in entries:
                if entry.id not in taken:
                    free[entry_key(entry)].append(entry)
            if not free:
                break
            for row in own_rows:
                if row.id not in pairs and (same := free.get(row_key(row))):
                    pairs[row.id] = same.popleft()
                    taken.add(pairs[row.id].id)
    return pairs


def place_in_days(
    rows: Sequence[Entry], known: Mapping[int, Entry], stored: Iterable[Entry], zones: Zones
) -> list[Entry]:
    """The rows that are not `known`. One with only a date keeps its place among its day's rows.

    Where the rows leave it free, it follows all that the book has for that day.
    """

    def days(entry: Entry) -> list[tuple[int, date]]:
        day = day_of(entry, zones)
        return [(pen_id, day) for pen_id in (entry.pen_id, entry.other_pen_id) if pen_id]

    next_fixed: dict[tuple[int, date], Micros] = {}
    limits = {}
    for row in reversed(rows):
        if row.day_only and row.id not in known:
            limits[row.id] = min(next_fixed.get(day, FOREVER) for day in days(row))
        else:
            next_fixed |= dict.fromkeys(days(row), known.get(row.id, row).at)
    last = {(entry.pen_id, day_of(entry, zones)): entry.at for entry in stored}
    placed = []
    for row in (row for row in rows if row.id not in known):
        own_days = days(row)
        if row.id in limits:
            start, end = day_span(row.at, zones[row.pen_id])
            at = max(row.at, *(last.get(day, 0) + 1 for day in own_days))
            row = replace(row, at=max(start, min(at, limits[row.id] - 1, end - 1)))
        last |= {day: max(last.get(day, 0), row.at) for day in own_days}
        placed.append(row)
    return placed


def _event(entry: Entry, zones: Zones) -> Hashable:
    # The row of a move in doesn't say where from.
    to = entry.other_pen_id if entry.kind == "move_out" else None
    return entry.pen_id, entry.kind, entry.animals or 0, to, day_of(entry, zones)


def _clock(entry: Entry) -> int | None:
    return None if entry.day_only else entry.at // SECOND


def _clock_and_note(entry: Entry) -> Hashable:
    return _clock(entry), entry.note


# A row's key, and an entry's. In the last two, one of them has only a date, which fits any time.
_CLOSEST_FIRST: tuple[tuple[_Key, _Key], ...] = (
    (_clock_and_note, _clock_and_note),
    (_clock, _clock),
    (lambda _: None, _clock),
    (_clock, lambda _: None),
)
