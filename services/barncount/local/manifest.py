"""A CSV of files and their capture times, as a spreadsheet saves it."""

import csv
import io
import os
import re
from datetime import datetime
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

from barncount.common.errors import BarncountError
from barncount.domain.times import parse_time

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_MAX_BYTES, _MAX_TITLE_LINES = 256 * 2**20, 20
_COLUMNS = {
    **dict.fromkeys(("file", "filename", "path", "image"), "file"),
    **dict.fromkeys(("time", "capturetime", "capturedat", "timestamp", "datetime"), "time"),
    "date": "date",
}
_MOMENT = re.compile(
    r"(\d{1,4})[-/.:](\d\d?)[-/.:](\d{1,4})[\sT,]+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?"
    r"\s*([AP]M)?\s*(Z|UTC|[+-]\d\d:?\d\d)?",
    re.I,
)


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
    order = order or _shown_order(rows)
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


def _shown_order(rows: list[_Row]) -> DateOrder | None:
    """The one order of day and month that some date needs, and none forbids."""
    found = (match for row in rows if (match := _MOMENT.fullmatch(row.time)) and len(match[3]) == 4)
    needed: set[DateOrder] = {
        "dmy" if int(m[1]) > 12 else "mdy" for m in found if max(int(m[1]), int(m[2])) > 12
    }
    return needed.pop() if len(needed) == 1 else None


def _iso(text: str, order: DateOrder | None) -> str:
    if not (found := _MOMENT.fullmatch(text)):
        raise BarncountError(f"'{text}' is no date and time; write it like 2026-03-01 14:30:05")
    first, second, third, hour, minute, seconds, half, offset = found.groups("")
    if len(first) == 4:
        year, month, day = first, second, third
    elif len(third) != 4:
        raise BarncountError(f"'{text}' could be read in several ways; write its year in full")
    elif order is None and int(first) != int(second):
        raise BarncountError(
            f"'{text}' could be day/month or month/day; say which with --date-order dmy or mdy"
        )
    else:
        year, month, day = (third, first, second) if order == "mdy" else (third, second, first)
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    zone = "Z" if offset.upper() == "UTC" else offset
    return f"{year}-{int(month):02}-{int(day):02}T{hours:02}:{minute}:{seconds or '00'}{zone}"
