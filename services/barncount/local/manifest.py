"""A CSV of files and their capture times, as a spreadsheet saves it."""

import csv
import io
import os
import re
from datetime import datetime
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from zoneinfo import ZoneInfo

from barncount.common.errors import BarncountError
from barncount.domain.dates import DateOrder, UnknownOrderError, shown_order, to_iso
from barncount.domain.times import parse_time

_MAX_BYTES, _MAX_TITLE_LINES = 256 * 2**20, 20
_COLUMNS = {
    **dict.fromkeys(("file", "filename", "path", "image"), "file"),
    **dict.fromkeys(("time", "capturetime", "capturedat", "timestamp", "datetime"), "time"),
    "date": "date",
}


class _Row(NamedTuple):
    line: int
    file: str
    time: str


def read_manifest(path: Path, zone: ZoneInfo, order: DateOrder | None) -> dict[str, datetime]:
    """Each file's time. One bad row refuses it all, so that nothing is sent misdated."""
    times: dict[str, datetime] = {}
    lines: dict[object, int] = {}
    if not (rows := _rows(path)):
        raise BarncountError(f"{path} has a heading, but lists no file")
    order = order or shown_order(row.time for row in rows)
    for row in rows:
        try:
            file = path.parent / PureWindowsPath(row.file).as_posix()
            if not os.path.isfile(file):
                raise BarncountError(f"there is no file '{row.file}'")
            moment = parse_time(_iso(row.time, order), zone)
            for shared, what in ((file, "file"), (moment, "time; were the seconds lost?")):
                if (earlier := lines.setdefault(shared, row.line)) != row.line:
                    raise BarncountError(f"line {earlier} has the same {what}")
        except BarncountError as error:
            raise BarncountError(f"{path}, line {row.line}: {error}") from None
        times[str(file)] = moment
    return times


def _rows(path: Path) -> list[_Row]:
    if path.stat().st_size > _MAX_BYTES:
        raise BarncountError(f"{path} is over the limit of {_MAX_BYTES >> 20} MB")
    try:
        text = path.read_text("utf-8-sig")
        for delimiter in ",;\t":  # The one that shows the heading is the one in use.
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for heading in islice(reader, _MAX_TITLE_LINES):
                if columns := _columns(heading):
                    return [
                        _row(reader.line_num, cells, columns)
                        for cells in reader
                        if "".join(cells).strip()
                    ]
    except UnicodeError:
        raise BarncountError(f"{path} is not in UTF-8; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise BarncountError(f"{path} is no CSV: {error}") from None
    raise BarncountError(f"{path} needs a heading with one column `file` and one `time`")


def _columns(heading: list[str]) -> dict[str, int] | None:
    kinds = [_COLUMNS.get(re.sub("[^a-z]", "", cell.lower())) for cell in heading]
    columns = {kind: kinds.index(kind) for kind in kinds if kind}
    is_clear = all(kinds.count(kind) == 1 for kind in columns)
    return columns if is_clear and "file" in columns and len(columns) > 1 else None


def _row(line: int, cells: list[str], columns: dict[str, int]) -> _Row:
    named = {kind: cells[index].strip() for kind, index in columns.items() if index < len(cells)}
    return _Row(
        line, named.get("file", ""), f"{named.get('date', '')} {named.get('time', '')}".strip()
    )


def _iso(text: str, order: DateOrder | None) -> str:
    try:
        if "T" in (iso := to_iso(text, order)):
            return iso
    except UnknownOrderError as error:
        raise BarncountError(f"{error}; say which with --date-order dmy or mdy") from None
    except BarncountError:
        pass
    raise BarncountError(f"'{text}' is no date and time; write it like 2026-03-01 14:30:05")
