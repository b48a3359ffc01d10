"""A loss that is too small to show in six hours. docs/alerts.md has what it notices.

The last day is compared with the days before it. A whole day evens out the night and the huddles,
and a week's reference follows the animals as they grow.
"""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, stdev
from typing import NamedTuple

from barncount.domain.times import DAY, Micros

KEPT = 8 * DAY
_FEWEST_DAYS, _FEWEST_HOURS, _FULL_DAY = 3, 6, 0.8
# A loss must be above all three.
_ANIMALS, _SHARE, _DEVIATIONS = 0.55, 0.015, 3.5


class Shortfall(NamedTuple):
    animals: float
    holds: bool | None
    """As for the rules in `alerts`."""


def shortfall(hours: Iterable[tuple[Micros, float]], end: Micros, booked: int) -> Shortfall | None:
    """`hours` has each one's start, and the share of the book that was seen. None if too few."""
    by_day = defaultdict(list)
    for start, share in hours:
        by_day[(end - start - 1) // DAY].append(share)
    fewest = max(_FEWEST_HOURS, _FULL_DAY * max(map(len, by_day.values()), default=0))
    days = {ago: fmean(shares) for ago, shares in by_day.items() if len(shares) >= fewest}
    last, before = days.pop(0, None), list(days.values())
    if last is None or len(before) < _FEWEST_DAYS or not (usual := fmean(before)):
        return None
    missing = booked * (1 - last / usual)
    least = max(_ANIMALS, _SHARE * booked)
    if missing > max(least, _DEVIATIONS * booked * stdev(before) / usual):
        return Shortfall(missing, True)
    return Shortfall(missing, False if missing < least / 2 else None)
