"""A farm's daily inventory, as CSV for a spreadsheet."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from barncount.client.client import Client
from barncount.client.wire import SPECIES_NAMES
from barncount.common.text import csv_line

_COLUMNS = (
    "day",
    "pen",
    "species",
    "count",
    "low",
    "high",
    "book",
    "difference",
    "frames",
    "model",
    "resource",
)


def daily_csv(
    client: Client, farm: str, start: datetime | None, end: datetime | None, delimiter: str = ","
) -> bytes:
    """With the mark and the line ends by which Excel knows UTF-8. It has no decimals to misread."""
    lines = (
        csv_line(row, delimiter)
        for row in [_COLUMNS, *sorted(_rows(client, farm, start, end), key=lambda row: str(row[0]))]
    )
    return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")


def _rows(
    client: Client, name: str, start: datetime | None, end: datetime | None
) -> Iterator[list[object]]:
    farm = client.get_farm(name)
    for pen in farm.pens:
        resource, following = f"{farm.name}/pens/{pen.id}", None
        for day in client.period_counts(resource, "day", start, end):
            date, seen = day.start_time.ToDatetime(ZoneInfo(farm.time_zone)).date(), day.estimate
            while following and following < date:  # An unseen day is blank, not missing or 0.
                yield [
                    following,
                    pen.id,
                    SPECIES_NAMES[pen.species],
                    *[None] * 5,
                    0,
                    None,
                    resource,
                ]
                following += timedelta(days=1)
            following = date + timedelta(days=1)
            booked = (
                [day.expected_count, seen.count - day.expected_count]
                if day.HasField("expected_count")
                else [None, None]
            )
            figures = [seen.count, seen.low, seen.high, *booked, seen.frames]
            yield [
                date,
                pen.id,
                SPECIES_NAMES[pen.species],
                *figures,
                " ".join(day.models),
                resource,
            ]
