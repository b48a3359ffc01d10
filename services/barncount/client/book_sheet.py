"""The herd book as a spreadsheet's rows, to be imported or written out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from barncount.common.errors import ServiceError
from barncount.common.fields import enum_word, farm_of, last_part, optional
from barncount.common.plurals import number_of
from barncount.common.spreadsheet import Faults, read_sheet
from barncount.v1 import book_pb2 as pb

COLUMNS = (
    *("time", "kind", "animals", "balance", "other_pen", "note", "name"),
    *("farm", "pen", "to_farm", "to_pen", "id", "who"),
)
"""Those that are written. An import knows them all, and reads those that it needs."""


@dataclass(frozen=True)
class Imported:
    result: pb.ImportEntriesResponse
    ignored_columns: list[str]
    advice: Mapping[str, str]

    @property
    def days(self) -> str:
        return " to ".join(dict.fromkeys([self.result.first_date, self.result.last_date]))

    @property
    def warning(self) -> str:
        """Empty, unless rows are new but leave a pen's number as it was."""
        if not (pens := self.result.overruled_pens):
            return ""
        undo = "undo this import and " if self.result.added_entry else ""
        return (
            f"In {number_of(pens, 'pen')}, rows are older than the expected count. That count is "
            "taken to include them, so they are kept as history and don't change it. "
            f"If it was the number before those rows, {undo}{self.advice['expected_count']}."
        )

    def remarks(self) -> Iterator[str]:
        """What the user should know of the rows that add nothing, and of how the file was read."""
        if known := self.result.known_rows:
            yield f"Already in the book: {number_of(known, 'row')}."
        if zero := self.result.zero_rows:
            yield f"Left out for having 0 animals: {number_of(zero, 'row')}."
        if self.ignored_columns:
            yield f"Columns that are not read: {', '.join(self.ignored_columns)}."
        if self.result.newest_first and self.result.new_rows:
            yield "The newest row is at the top, so each day's rows are read from the bottom up."


def add_rows(request: pb.ImportEntriesRequest, content: bytes, farm: str) -> list[str]:
    """Returns the headings that mean nothing here."""
    sheet = read_sheet(content, request.file, ("pen", "kind", "animals"), ("date", *COLUMNS))
    for lacks, fault in (
        (not sheet.columns & {"date", "time"}, "it needs a column with the heading date"),
        (not (farm or "farm" in sheet.columns), "it needs a column with the heading farm"),
        (not sheet.rows, "it has headings, but no rows"),
    ):
        if lacks:
            raise ServiceError("INVALID_ARGUMENT", f"{request.file}: {fault}")
    for row in sheet.rows:
        request.rows.add(
            number=row.number,
            date=f"{row.text('date')} {row.text('time')}".strip(),
            farm=row.text("farm") or farm,
            pen=row.text("pen"),
            kind=row.text("kind"),
            animals=row.text("animals"),
            to_farm=row.text("to_farm"),
            to_pen=row.text("to_pen"),
            note=row.text("note"),
            id=row.text("id"),
        )
    return sheet.ignored


def raise_faults(
    file: str, found: Iterable[pb.ImportEntriesResponse.Fault], advice: Mapping[str, str]
) -> None:
    """Rows that one change would mend share a line."""
    groups, faults = defaultdict(list), Faults()
    for fault in found:
        groups[fault.settled_by or fault.message].append(fault)
    for first, *others in groups.values():
        text = first.message + (f": {advice[first.settled_by]}" if first.settled_by else "")
        more = f" and {len(others):,} more" if others else ""
        faults.add(f"{file}, row {first.row}{more}", text)
    faults.raise_any()


def entry_rows(
    entries: Iterable[pb.Entry], zone_of: Callable[[str], ZoneInfo], briefly: bool = False
) -> Iterator[dict[str, Any]]:
    """With `COLUMNS`. `zone_of` is given a farm's resource name. `briefly` is for reading."""
    zone_of = cache(zone_of)
    for entry in entries:
        farm, kind = farm_of(entry.pen), enum_word(entry, "kind")
        to = entry.other_pen if kind == "move_out" else None
        time = entry.time.ToDatetime(zone_of(f"farms/{farm}"))
        values = (
            (entry.date or f"{time:%Y-%m-%d %H:%M}") if briefly else time.isoformat(),
            kind,
            entry.animals,
            optional(entry, "balance"),
            other_pen(entry) or None,
            entry.note,
            entry.name,
            farm,
            last_part(entry.pen),
            to and farm_of(to),
            to and last_part(to),
            entry.source_id,
            entry.recorded_by,
        )
        yield dict(zip(COLUMNS, values, strict=True))


def other_pen(entry: pb.Entry) -> str:
    """As pen-2, or as south/pen-2 if it is on another farm."""
    other = entry.other_pen
    is_away = other and farm_of(other) != farm_of(entry.pen)
    return f"{farm_of(other)}/{last_part(other)}" if is_away else last_part(other)
