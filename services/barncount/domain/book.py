"""A pen's herd book: entries in order of time, and the count after each."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from barncount.domain.times import Micros

Kind: TypeAlias = Literal["arrival", "sale", "death", "move_out", "move_in", "hand_count", "stated"]
SIGNS = {"arrival": 1, "move_in": 1, "sale": -1, "death": -1, "move_out": -1}
"""The other kinds are counts, which replace the book's number."""
MAX_ANIMALS = 10_000_000


@dataclass(frozen=True)
class Entry:
    id: int
    pen_id: int
    at: Micros
    kind: Kind
    animals: int | None
    """None where an earlier release noted that the farm file had dropped its expected_count."""
    other_pen_id: int | None
    note: str
    request_id: str
    """The two halves of a move share one."""
    balance: int | None
    day_only: bool = False
    """Only its day is known. `at` gives it a place in that day."""
    who: str = ""
    recorded_at: Micros | None = None
    source_id: str = ""
    """The id that its row had in a spreadsheet."""
    batch: str = ""
    """The same for all that one import added."""


def balances(entries: Iterable[tuple[Kind, int | None]]) -> Iterator[int | None]:
    """The balance after each entry. It is None until the first count or arrival."""
    balance = None
    for kind, animals in entries:
        if kind not in SIGNS or animals is None or (balance is None and kind == "arrival"):
            balance = animals
        elif balance is not None:
            balance += SIGNS[kind] * animals
        yield balance


def settled(entries: Iterable[Entry]) -> list[Entry]:
    """In order of time, with their balances worked out again."""
    book = sorted(entries, key=lambda entry: (entry.at, entry.id))
    found = list(balances((entry.kind, entry.animals) for entry in book))
    first_count = next((n for n, entry in enumerate(book) if entry.kind not in SIGNS), 0)
    if any(balance and balance < 0 for balance in found[:first_count]):
        # The pen was not empty before its first arrival, so its number is unknown until that count.
        found[:first_count] = [None] * first_count
    return [
        entry if entry.balance == balance else replace(entry, balance=balance)
        for entry, balance in zip(book, found, strict=True)
    ]


def balance_at(entries: Sequence[Entry], moment: Micros) -> int | None:
    after = bisect_right(entries, moment, key=lambda entry: entry.at)
    return entries[after - 1].balance if after else None
