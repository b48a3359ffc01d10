"""The range that holds the true number of animals in nine pictures out of ten."""

import math
from typing import NamedTuple

from barncount.inference.marks.base import Chances
from barncount.vision.zones import Zone

_NINE_IN_TEN = 1.645


class Range(NamedTuple):
    low: int
    high: int


def range_of(count: int, chances: Chances, zone: Zone | None = None) -> Range:
    """It always holds `count`, which a threshold may have put far from what the chances say."""
    inside = slice(None) if zone is None else zone.contains(chances.points)
    expected = float(chances.animals[inside].sum())
    margin = _NINE_IN_TEN * math.sqrt(
        chances.variances[inside].sum() + chances.drifts[inside].sum() ** 2
    )
    low, high = max(0, round(expected - margin)), round(expected + margin)
    return Range(min(low, count), max(high, count))
