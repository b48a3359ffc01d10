"""Daily inventories, as CSV for a spreadsheet."""

from collections.abc import Iterator
from functools import cache
from zoneinfo import ZoneInfo

from barncount.client.client import Client
from barncount.client.house_rows import spreadsheet
from barncount.client.unknowns import proto_of
from barncount.client.wire import SPECIES_NAMES
from barncount.common.fields import enum_word, last_part, optional
from barncount.domain.times import parse_time
from barncount.v1.farms_pb2 import Farm
from barncount.v1.houses_pb2 import Distribution

_HEADING = (
    "day,pen,species,count,low,high,book,difference,frames,model,resource,trust,"
    "farm,barn,book_at_start"
)
_OF_A_HOUSE = ("birds_per_m2", "kg_per_m2", "evenness", "activity")


def daily_csv(
    client: Client, farm: str | None, start: str | None, end: str | None, delimiter: str = ","
) -> bytes:
    """Without a farm, all of the key's. `start` and `end` are as typed, in each farm's time."""
    farms = [client.get_farm(farm)] if farm else client.list_farms()
    rows = [row for each in farms for row in _rows(client, each, start, end)]
    rows.sort(key=lambda row: str(row[0]))
    return spreadsheet([[*_HEADING.split(","), *_OF_A_HOUSE], *rows], delimiter)


def _rows(client: Client, farm: Farm, start: str | None, end: str | None) -> Iterator[list[object]]:
    """An unseen day is blank, not missing or 0."""
    zone = ZoneInfo(farm.time_zone)
    span = [parse_time(text, zone) if text else None for text in (start, end)]

    @cache
    def days_of_house(pen: str) -> dict[int, Distribution]:
        return {d.start_time.seconds: d.house for d in client.houses.periods(pen, "day", *span)}

    for row in map(proto_of, client.pen_days(farm.name, *span)):
        day, seen = row.day, optional(row.day, "estimate")
        is_house = SPECIES_NAMES[row.species] == "chicken"
        house = days_of_house(row.pen).get(day.start_time.seconds) if is_house else None
        yield [
            day.start_time.ToDatetime(zone).date(),
            last_part(row.pen),
            SPECIES_NAMES[row.species],
            *((seen.count, seen.low, seen.high) if seen else (None,) * 3),
            optional(day, "expected_count"),
            optional(day, "difference"),
            day.estimate.frames,
            " ".join(day.models),
            row.pen,
            seen and enum_word(day, "trust"),
            last_part(farm.name),
            row.barn,
            optional(day, "expected_at_start"),
            *(house and optional(house, name) for name in _OF_A_HOUSE),
        ]
