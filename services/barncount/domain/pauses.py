"""A pen is paused while it is washed or stands empty. Its frames then get no count."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

from barncount.domain.times import FOREVER, Micros, to_datetime

PAUSED = "paused: the pen is not being counted"


class Pause(NamedTuple):
    """A pen's latest one. It ends at FOREVER where it waits for animals to be booked in."""

    since: Micros = 0
    until: Micros = 0

    def covers(self, moment: Micros) -> bool:
        return self.since <= moment < self.until

    def describe(self, zone: ZoneInfo) -> str:
        if self.until == FOREVER:
            return "until animals are booked in"
        return f"until {to_datetime(self.until, zone):%Y-%m-%d %H:%M}"
