"""A house's hours or days as rows, for the command line and for spreadsheets."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from barncount.common.fields import last_part, optional
from barncount.common.text import csv_line

if TYPE_CHECKING:
    from barncount.v1.houses_pb2 import HousePeriod

FIGURES = ("birds_in_view", "area_m2", "birds_per_m2", "kg_per_m2", "evenness", "activity")
COLUMNS = ("time", "camera", "floor", *FIGURES, "frames")


def house_rows(
    periods: Iterable["HousePeriod"], zone: ZoneInfo, cameras: bool
) -> Iterator[dict[str, Any]]:
    """The house's own row has no camera. With `cameras`, a row for each view follows it."""
    for period in periods:
        time = period.start_time.ToDatetime(zone).isoformat()
        views = [(last_part(v.camera), v.floor or None, v.distribution) for v in period.views]
        for camera, floor, own in [(None, None, period.house), *(views if cameras else ())]:
            figures = own.birds_in_view, *(optional(own, name) for name in FIGURES[1:])
            yield dict(zip(COLUMNS, (time, camera, floor, *figures, own.frames), strict=True))


def house_csv(periods: Iterable["HousePeriod"], zone: ZoneInfo, delimiter: str) -> bytes:
    return spreadsheet([COLUMNS, *(r.values() for r in house_rows(periods, zone, True))], delimiter)


def spreadsheet(rows: Iterable[Iterable[object]], delimiter: str) -> bytes:
    """With a byte order mark, so that Excel reads it as UTF-8. Semicolons bring decimal commas."""

    def cell(value: object) -> object:
        has_comma = delimiter == ";" and isinstance(value, float)
        return str(value).replace(".", ",") if has_comma else value

    lines = (csv_line(map(cell, row), delimiter) for row in rows)
    return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")
