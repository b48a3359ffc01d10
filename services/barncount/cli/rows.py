"""The services' answers as rows, and rows as a table, JSON lines or CSV."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import tzinfo
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from barncount.cli.formats import csv_line
from barncount.cli.text import printable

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


def enum_word(message: Any, field: str) -> str:
    """STATE_FRESH as "fresh"."""
    kind = message.DESCRIPTOR.fields_by_name[field].enum_type
    prefix = kind.values[0].name.removesuffix("UNSPECIFIED")
    value = kind.values_by_number.get(getattr(message, field), kind.values[0])
    return str(value.name.removeprefix(prefix).lower())


def optional(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def last_part(resource: str) -> str:
    return resource.rpartition("/")[2]


def _cell(value: object) -> str:
    return "-" if value is None else printable(str(value))
