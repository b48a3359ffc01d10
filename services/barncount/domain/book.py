"""A pen's herd book: entries in order of time, and the count after each."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from barncount.domain.times import Micros

Kind: TypeAlias = Literal["arrival", "sale", "death", "move_out", "move_in", "hand_count", "stated"]
_SIGNS = {"arrival": 1, "move_in": 1, "sale": -1, "death": -1, "move_out": -1}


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
    balance: int | None


def balances(entries: Iterable[tuple[Kind, int | None]]) -> Iterator[int | None]:
    """The balance after each entry. It is None until the first count or arrival."""
    balance = None
    for kind, animals in entries:
        if kind not in _SIGNS or animals is None:
            balance = animals
        elif balance is not None or _SIGNS[kind] > 0:
            balance = (balance or 0) + _SIGNS[kind] * animals
        yield balance


def balance_at(entries: Sequence[Entry], moment: Micros) -> int | None:
    after = bisect_right(entries, moment, key=lambda entry: entry.at)
    return entries[after - 1].balance if after else None
