"""What new entries do to a pen's book, and when they can't be added."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias
from zoneinfo import ZoneInfo

from barncount.common.errors import ServiceError
from barncount.domain.book import MAX_ANIMALS, SIGNS, Entry, settled
from barncount.domain.times import to_datetime

NEW = 2**40
"""Until it is stored, a new entry has an id from here on."""

Stated: TypeAlias = Literal["before", "after"]
"""Whether an expected_count was the pen's number before or after new entries that predate it."""


class BookError(ServiceError):
    def __init__(self, entry: Entry, message: str) -> None:
        super().__init__("FAILED_PRECONDITION", message)
        self.entry = entry


class OverruledError(BookError):
    """An expected_count that was set later would leave the entry without effect."""


def with_additions(
    old: Sequence[Entry], new: Sequence[Entry], stated: Stated | None, pen: str, zone: ZoneInfo
) -> list[Entry]:
    book = settled([*old, *new])
    if stated != "after" and (overruled := overruled_in(book)):
        if stated is None:
            first, count = overruled[0]
            raise OverruledError(
                first,
                f"this is dated before {to_datetime(count.at, zone):%Y-%m-%d %H:%M}, when {pen} "
                f"was given an expected count of {count.animals}",
            )
        book = _counts_moved_back(book, overruled)
    last_count = max((n for n, entry in enumerate(book) if entry.kind not in SIGNS), default=0)
    for entry in book[last_count:]:
        if entry.id >= NEW and entry.balance is None:
            raise BookError(
                entry,
                f"the book of {pen} has no count at that time; enter a hand count first, "
                "of 0 if it was empty",
            )
    check_range(book, pen, zone)
    return book


def check_range(book: Sequence[Entry], pen: str, zone: ZoneInfo) -> None:
    """The error has the last new entry before the book goes wrong."""
    cause = None
    for entry in book:
        cause = entry if entry.id >= NEW else cause
        if entry.balance is not None and not 0 <= entry.balance <= MAX_ANIMALS:
            limit = "below 0" if entry.balance < 0 else f"over {MAX_ANIMALS:,}"
            raise BookError(
                cause or entry,
                f"that would leave the book of {pen} {limit}: it would have {entry.balance} on "
                f"{to_datetime(entry.at, zone):%Y-%m-%d}",
            )


def overruled_in(book: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """Each expected_count that new entries come before but don't lead to, after their first."""
    found = []
    first = balance = None
    for entry in book:
        if entry.id >= NEW:
            first = first or entry
        elif entry.kind not in SIGNS:
            if first and entry.kind == "stated" and entry.animals not in (None, balance):
                found.append((first, entry))
            first = None
        balance = entry.balance
    return found


def _counts_moved_back(book: Sequence[Entry], overruled: list[tuple[Entry, Entry]]) -> list[Entry]:
    moved = {}
    for first, count in overruled:
        moved[count.id] = first.at - 1
        if first.kind == "arrival" and first.animals == count.animals == first.balance:
            # These are the same animals, so the count goes just after their arrival.
            later = (each for each in book if each.at == first.at and each.id > first.id)
            moved |= {each.id: first.at + 1 for each in (count, *later)}
    return settled(replace(each, at=moved[each.id]) if each.id in moved else each for each in book)
