"""A farm's daily inventory, as CSV for a spreadsheet."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from barncount.client.client import Client
from barncount.client.wire import SPECIES_NAMES
from barncount.common.fields import enum_word, optional
from barncount.common.text import csv_line

_HEADING = "day,pen,species,count,low,high,book,difference,frames,model,resource,trust"
_LONGEST_GAP = timedelta(days=92)  # Or one frame dated 1970 would add 20,000 blank rows.


def daily_csv(
    client: Client, farm: str, start: datetime | None, end: datetime | None, delimiter: str = ","
) -> bytes:
    """With a byte order mark, so that Excel reads it as UTF-8. Every number is whole."""
    rows = sorted(_rows(client, farm, start, end), key=lambda row: str(row[0]))
    lines = [_HEADING.replace(",", delimiter), *(csv_line(row, delimiter) for row in rows)]
    return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")


def _rows(
    client: Client, name: str, start: datetime | None, end: datetime | None
) -> Iterator[list[object]]:
    farm = client.get_farm(name)
    for pen in farm.pens:
        resource, following = f"{farm.name}/pens/{pen.id}", None
        names = pen.id, SPECIES_NAMES[pen.species]
        for day in client.period_counts(resource, "day", start, end):
            date, seen = day.start_time.ToDatetime(ZoneInfo(farm.time_zone)).date(), day.estimate
            # An unseen day is blank, not missing or 0.
            while following and following < date <= following + _LONGEST_GAP:
                yield [following, *names, *[None] * 5, 0, None, resource, None]
                following += timedelta(days=1)
            following = date + timedelta(days=1)
            booked = optional(day, "expected_count")
            difference = None if booked is None else seen.count - booked
            figures = seen.count, seen.low, seen.high, booked, difference, seen.frames
            yield [date, *names, *figures, " ".join(day.models), resource, enum_word(day, "trust")]
