"""Times are whole microseconds since 1970 in UTC. Hours and days are the farm's."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Self, TypeAlias
from zoneinfo import ZoneInfo

from barncount.common.errors import ServiceError

Micros: TypeAlias = int

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 7_258_118_400 * SECOND  # The year 2200.
CLOCK_SLACK = 10 * SECOND
"""How far a gateway's clock may seem to be off, given a slow link, and still be right."""
MAX_AHEAD = 5 * MINUTE
"""How far ahead a frame may be dated. A stored one beyond that was dated by a wrong clock."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> Micros:
    return time.time_ns() // 1000


def to_datetime(moment: Micros, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + timedelta(microseconds=moment)).astimezone(zone)


def from_datetime(moment: datetime) -> Micros:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ServiceError(
            "INVALID_ARGUMENT", f"{name[:80]!r} is not a time zone; write it like Europe/Berlin"
        ) from None


def parse_time(text: str, zone: ZoneInfo) -> datetime:
    """ISO 8601. Without an offset it is the farm's time, and must have happened exactly once."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise ServiceError(
            "INVALID_ARGUMENT", f"{text[:80]!r} is not a time; write it like 2026-03-01T14:30"
        ) from None
    if not _EPOCH.year <= moment.year < 2200:
        raise ServiceError(
            "INVALID_ARGUMENT",
            f"the year {moment.year} is not between 1970 and 2199; write it in full, like 2026",
        )
    if moment.tzinfo is None:
        moment, again = (moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        if gap := from_datetime(again) - from_datetime(moment):
            raise ServiceError(
                "INVALID_ARGUMENT",
                f"{text} {'happens twice' if gap > 0 else 'is skipped'} in {zone.key} as the "
                f"clocks change; write {moment.isoformat()} or {again.isoformat()}",
            )
    return moment.astimezone(UTC)


def parse_time_or_day(text: str, zone: ZoneInfo) -> datetime | date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        return parse_time(text, zone)


def hour_start(moment: Micros, zone: ZoneInfo) -> Micros:
    local = to_datetime(moment, zone)
    return moment - local.minute * MINUTE - local.second * SECOND - local.microsecond


def day_span(moment: Micros, zone: ZoneInfo) -> tuple[Micros, Micros]:
    """The midnights before and after, which may be 23 or 25 hours apart."""
    midnight = datetime.combine(to_datetime(moment, zone), datetime.min.time(), zone)
    return from_datetime(midnight), from_datetime(midnight + timedelta(days=1))


@dataclass(frozen=True)
class CountingHours:
    """A part of each day by the farm's clocks, which may run over midnight."""

    start: Micros = 0
    length: Micros = DAY

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Empty is the whole day."""
        clock = r"\s*([01]?[0-9]|2[0-4])(?:[:.]([0-5][0-9]))?\s*"
        if not (found := re.fullmatch(f"{clock}[-\u2013]{clock}", text)):
            return None if text else cls()
        start, end = (int(found[n]) * HOUR + int(found[n + 1] or 0) * MINUTE for n in (1, 3))
        return None if start == end else cls(start % DAY, (end - start) % DAY or DAY)

    def open_for(self, moment: Micros, zone: ZoneInfo) -> Micros:
        """How long before that moment the counting hours began, or 0 outside them."""
        if self.length == DAY:
            return FOREVER
        local = to_datetime(moment, zone)
        since = (
            local.hour * HOUR + local.minute * MINUTE + local.second * SECOND - self.start
        ) % DAY
        return since + 1 if since < self.length else 0
