"""A spreadsheet's rows as entries of the pens that they name."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar
from zoneinfo import ZoneInfo

from barncount.common.errors import BarncountError
from barncount.common.typed_numbers import read_whole
from barncount.domain.book import SIGNS, Entry
from barncount.domain.book_input import check_animals, clean_note, read_kind, read_moment
from barncount.domain.dates import DateOrder, to_iso
from barncount.domain.names import loosely
from barncount.domain.times import now
from barncount.server.store.lookup import PenRow
from barncount.v1.book_pb2 import ImportEntriesRequest

Named = TypeVar("Named")
_MAX_ID = 200


class Names(Generic[Named]):
    """Finds a name in any case or spacing, unless that makes it two names."""

    def __init__(self, named: Iterable[tuple[str, Named]]) -> None:
        self._exact = dict(named)
        self._loose = defaultdict(list)
        for name, value in self._exact.items():
            self._loose[loosely(name)].append(value)

    def find(self, name: str) -> Named | None:
        if name in self._exact:
            return self._exact[name]
        found = self._loose.get(loosely(name), [])
        return found[0] if len(found) == 1 else None


class RowReader:
    def __init__(
        self, own: Iterable[PenRow], partners: Iterable[PenRow], order: DateOrder | None
    ) -> None:
        """`partners` have traded animals with the `own` pens. A row may name one as its goal."""
        self._own = _directory(own := list(own))
        self._goals = _directory({pen.id: pen for pen in (*own, *partners)}.values())
        self._order, self._present = order, now()

    def entry(self, row: ImportEntriesRequest.Row, number: int) -> Entry | None:
        """None for a row in which nothing happened, such as 0 deaths."""
        for column in ("date", "farm", "pen", "kind", "animals"):
            if not getattr(row, column):
                raise BarncountError(f"{column} is empty")
        pen, kind = _find(self._own, row.farm, row.pen), read_kind(row.kind)
        try:
            animals = read_whole(row.animals)
        except ValueError as error:
            raise BarncountError(f"animals: {error}") from None
        if kind in SIGNS and not animals:
            return None
        check_animals(kind, animals)
        if kind == "move_out" and not row.to_pen:
            raise BarncountError("a move needs the pen that it goes to, in to_pen")
        if kind != "move_out" and row.to_pen:
            raise BarncountError("it has a to_pen, but its kind is not move")
        to = _find(self._goals, row.to_farm or pen.farm, row.to_pen) if row.to_pen else None
        if len(row.id) > _MAX_ID or not row.id.isprintable():
            raise BarncountError(f"an id is up to {_MAX_ID} printable characters")
        # Programs write a date without a time as midnight.
        iso = to_iso(row.date, self._order).removesuffix("T00:00:00")
        at, day_only = read_moment(iso, ZoneInfo(pen.time_zone), self._present)
        return Entry(
            id=number,
            pen_id=pen.id,
            at=at,
            kind=kind,
            animals=animals,
            other_pen_id=to.id if to else None,
            note=clean_note(row.note),
            request_id="",
            balance=None,
            day_only=day_only,
            recorded_at=self._present,
            source_id="" if kind == "move_in" else row.id,
        )


def _directory(pens: Iterable[PenRow]) -> Names[Names[PenRow]]:
    by_farm = defaultdict(list)
    for pen in pens:
        by_farm[pen.farm].append((pen.name, pen))
    return Names((farm, Names(own)) for farm, own in by_farm.items())


def _find(directory: Names[Names[PenRow]], farm: str, pen: str) -> PenRow:
    if not (pens := directory.find(farm)):
        raise BarncountError(f"there is no farm '{farm[:80]}' whose book you may keep")
    if not (found := pens.find(pen)):
        raise BarncountError(f"the farm {farm} has no pen '{pen[:80]}'")
    return found
