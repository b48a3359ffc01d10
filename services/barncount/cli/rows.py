"""The services' answers as rows, and rows as a table, JSON lines or CSV."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from barncount.common.text import csv_line, printable

if TYPE_CHECKING:
    from google.protobuf.timestamp_pb2 import Timestamp

Row: TypeAlias = Mapping[str, Any]
_MEASURED_ROWS = 1000


def print_rows(output: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    for line in row_lines(output, columns, rows):
        print(line)


def row_lines(output: str, columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """A table has only `columns`, as does the heading of a CSV without rows."""
    rest = iter(rows)
    first = list(islice(rest, _MEASURED_ROWS))
    if output == "jsonl":
        yield from (json.dumps(row) for part in (first, rest) for row in part)
    elif output == "csv":
        yield csv_line(first[0] if first else columns)
        yield from (csv_line(row.values()) for part in (first, rest) for row in part)
    else:
        widths = [max(len(c), *(len(_cell(row[c])) for row in first), 0) for c in columns]
        numeric = [any(type(row[c]) in (int, float) for row in first) for c in columns]
        for part in ([dict(zip(columns, columns, strict=True))], first, rest):
            for row in part:
                cells = zip(map(_cell, map(row.get, columns)), widths, numeric, strict=True)
                yield "  ".join(c.rjust(w) if n else c.ljust(w) for c, w, n in cells).rstrip()


def local_time(stamp: "Timestamp", zone: tzinfo) -> str | None:
    return stamp.ToDatetime(zone).isoformat() if stamp.seconds else None


def _cell(value: object) -> str:
    return "-" if value is None else printable(str(value))
