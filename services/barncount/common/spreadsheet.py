"""Read a user's spreadsheet, as CSV or XLSX, and name its faults by row.

sheet = read_sheet(content, "sites.csv", required=("farm", "pen"), optional=("animals",))
faults = Faults()
for row in sheet.rows:
    with faults.at(row.place):
        add(row.required("farm"), row.required("pen"), row.whole("animals"))
faults.raise_any()
"""

import codecs
import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from itertools import accumulate, islice
from typing import TypeAlias, TypeVar

from barncount.common.errors import BarncountError, ServiceError
from barncount.common.text import printable
from barncount.common.typed_numbers import read_number, read_whole

MAX_SHEET_BYTES = 8 * 2**20
MAX_ROWS = 50_000
_MAX_UNPACKED_BYTES, _MAX_COLUMNS, _MAX_TITLE_ROWS, _MAX_SHEETS = 32 * 2**20, 100, 20, 100
_MAX_FAULT_TEXT = 950  # An error of the API holds 1,000 characters.
# The apostrophe with which barncount's own exports keep text from being run as a formula.
_INERT = re.compile(r"""(^|[;,])'(?=[\s"]*[=+\-@])""")

Cell: TypeAlias = str | float
_Table: TypeAlias = Iterator[Sequence[object]]
Number = TypeVar("Number")


@dataclass(frozen=True)
class Row:
    """Its methods raise ValueError, which `Faults.at` collects."""

    file: str
    number: int
    """As the spreadsheet program shows it."""
    cells: Mapping[str, Cell]
    """By column, without the blank ones."""

    @property
    def place(self) -> str:
        return f"{self.file}, row {self.number}"

    def text(self, column: str) -> str:
        """Empty if blank. An XLSX date is 2026-03-01, or 2026-03-01 14:30:00 if it has a time."""
        cell = self.cells.get(column, "")
        return cell if isinstance(cell, str) else f"{cell:.15g}"

    def required(self, column: str) -> str:
        if column not in self.cells:
            raise ValueError(f"{column} is empty")
        return self.text(column)

    def decimal(self, column: str, unit: str = "") -> float | None:
        cell = self.cells.get(column)
        if isinstance(cell, float):
            return cell
        return self._read(column, lambda text: read_number(text, unit))

    def whole(self, column: str) -> int | None:
        return self._read(column, read_whole)

    def _read(self, column: str, read: Callable[[str], Number]) -> Number | None:
        try:
            return read(self.text(column)) if column in self.cells else None
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from None


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    """Without the empty ones."""
    columns: frozenset[str]
    """Those of the wanted columns that it has."""
    ignored: list[str]
    """Its other headings, which may be typos."""


class Faults:
    """Collects the faults of many rows, so that the user can mend them all at once."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, place: str, fault: str) -> None:
        self._lines.append(printable(f"{place}: {fault}" if place else fault)[:400])

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, BarncountError) as error:
            self.add(place, str(error))

    def raise_any(self) -> None:
        """One fault to a line."""
        if self._lines:
            ends = accumulate(len(line) + 1 for line in self._lines)
            shown = self._lines[: sum(end <= _MAX_FAULT_TEXT for end in ends)]
            left = len(self._lines) - len(shown)
            more = [f"and {left:,} more"] * (left > 0)
            raise ServiceError("INVALID_ARGUMENT", "\n".join(shown + more))


def read_sheet(
    content: bytes, file: str, required: Sequence[str], optional: Collection[str] = ()
) -> Sheet:
    """Headings match whatever their case, spaces or underscores. A title may stand above them."""
    try:
        if len(content) > MAX_SHEET_BYTES:
            raise ValueError(f"it is over the limit of {MAX_SHEET_BYTES >> 20} MB")
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("it is an old .xls file, or has a password; save it as .xlsx or CSV")
        tables = _xlsx_tables(content) if content.startswith(b"PK\3\4") else _csv_tables(content)
        return _sheet(tables, file, required, {_key(name): name for name in (*required, *optional)})
    except csv.Error as error:
        fault = f"it can't be read as CSV ({error}); is a quotation mark left open?"
    except ValueError as error:
        fault = str(error)
    raise ServiceError("INVALID_ARGUMENT", f"{file}: {fault}")


def _key(heading: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(heading or "")).casefold())


def _sheet(
    tables: Iterable[_Table], file: str, required: Sequence[str], wanted: Mapping[str, str]
) -> Sheet:
    found, missing = [], list(required)
    for table in tables:
        numbered = enumerate(table, 1)
        for _, heading in islice(numbered, _MAX_TITLE_ROWS):
            names = [wanted.get(_key(cell), "") for cell in heading]
            missing = min(missing, lacking := [n for n in required if n not in names], key=len)
            if not lacking:
                others = (cell for cell, name in zip(heading, names, strict=True) if not name)
                ignored = [str(cell).strip() for cell in others if _key(cell)]
                found.append(Sheet(_rows(numbered, names, file), frozenset(names) - {""}, ignored))
                break
    if not found:
        raise ValueError(f"it needs a row of headings with {', '.join(missing)}")
    if len(found) > 1:
        raise ValueError("several of its sheets have these headings; put the rows on one sheet")
    return found[0]


def _rows(table: Iterator[tuple[int, Sequence[object]]], names: list[str], file: str) -> list[Row]:
    if twice := [name for name in set(names) if name and names.count(name) > 1]:
        raise ValueError(f"it has two columns for {twice[0]}")
    rows: list[Row] = []
    for number, values in table:
        if not any(value not in (None, "") for value in values):
            continue
        if len(rows) == MAX_ROWS:
            raise ValueError(f"it has over the limit of {MAX_ROWS:,} rows")
        if any(_cell(value) != "" for value in values[len(names) :]):
            raise ValueError(
                f"row {number} has more cells than there are headings; "
                "put a value that has a comma in quotation marks"
            )
        named = ((name, _cell(value)) for name, value in zip(names, values, strict=False) if name)
        cells = {name: cell for name, cell in named if cell != ""}
        is_heading = all(_key(cell) == _key(name) for name, cell in cells.items())
        if cells and not (is_heading and len(cells) > 1):
            rows.append(Row(file, number, cells))
    return rows


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = "" if value is None else re.sub("[\u00a0\u202f]", " ", str(value))
    return _INERT.sub(r"\1", re.sub("[\u200b\ufeff]", "", text).strip())


def _csv_tables(content: bytes) -> Iterator[_Table]:
    """One for each delimiter. Only the right one shows the headings."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        text = content.decode("cp1252", "replace")  # Excel's plain "CSV" in the West.
    if "\0" in text or "\ufffd" in text:
        raise ValueError("its letters can't be read; save it as .xlsx or as CSV UTF-8")
    for delimiter in ",;\t":
        if any(delimiter in line for line in text.splitlines()[:_MAX_TITLE_ROWS]):
            yield _csv_rows(text, delimiter)


def _csv_rows(text: str, delimiter: str) -> _Table:
    # A quotation mark that is left open would swallow every later row, up to this last one.
    lines = io.StringIO(f"{text}\n\0", newline="")
    for number, cells in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True)):
        if cells and cells[-1].endswith("\n\0"):
            raise ValueError(f"row {number + 1} opens a quotation mark that is never closed")
        if cells != ["\0"]:
            yield cells


def _xlsx_tables(content: bytes) -> Iterator[_Table]:
    """One for each visible sheet."""
    import openpyxl  # Slow to load.

    with _reading_xlsx():
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    # zipfile stops at a part's stated size, but only under these two methods.
    is_bounded = all(p.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for p in parts)
    if not is_bounded or sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over the limit of {_MAX_UNPACKED_BYTES >> 20} MB")
    with _reading_xlsx():
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets[:_MAX_SHEETS]:
        if sheet.sheet_state == "visible":
            # The size that a sheet states for itself is often wrong.
            yield _xlsx_rows(sheet.iter_rows(1, 2**20, 1, _MAX_COLUMNS, values_only=True))


def _xlsx_rows(rows: Iterable[Sequence[object]]) -> _Table:
    with _reading_xlsx():
        yield from (row if row.count(None) < len(row) else () for row in rows)


@contextmanager
def _reading_xlsx() -> Iterator[None]:
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        yield
    except Exception as error:  # openpyxl lets every kind of error through from a damaged file.
        raise ValueError(
            "it is damaged, or is not an .xlsx file; save it as .xlsx or CSV"
        ) from error
