"""Keep users' text as text, in a terminal and in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Controls, line separators, direction overrides, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# A spreadsheet set to split at the other delimiter starts a cell after each of them too.
_FORMULA_START = re.compile(r'(^|[;,])(?=[\s"]*[=+\-@])')


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spreadsheet_text(text: str) -> str:
    return _FORMULA_START.sub(r"\1'", printable(text))


def age_of(seconds: int | None) -> str | None:
    if seconds is None:
        return None
    units = ((86_400, "d"), (3600, "h"), (60, "min"))
    return next((f"{seconds // n} {unit}" for n, unit in units if seconds >= 2 * n), f"{seconds} s")


def csv_line(cells: Iterable[object], delimiter: str = ",") -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="").writerow(
        spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue()


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """A small table: names on the left, figures on the right."""
    cells = [[printable("-" if cell is None else str(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells]
