"""Where a history's points lie, in percent of the plot, so that it fits any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Point:
    start: datetime
    end: datetime
    count: int
    low: int
    high: int
    booked: int | None
    doubtful: bool = False
    series: str = "camera"


@dataclass(frozen=True)
class Plot:
    points: Sequence[Point]
    series: Sequence[str]
    levels: range
    first: float
    last: float

    @classmethod
    def of(cls, points: Sequence[Point]) -> "Plot":
        values = [v for p in points for v in (p.low, p.high, p.booked) if v is not None]
        low, high = max(0, min(values) - 2), max(values) + 2
        power = 10 ** max(0, math.floor(math.log10((high - low) / 5)))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= high - low)
        levels = range(low // step * step, high + step, step)
        series = sorted({point.series for point in points})
        return cls(points, series, levels, points[0].start.timestamp(), points[-1].end.timestamp())

    def x(self, moment: datetime) -> float:
        return round(100 * (moment.timestamp() - self.first) / (self.last - self.first), 2)

    def y(self, count: int) -> float:
        return round(100 * (self.levels[-1] - count) / (self.levels[-1] - self.levels[0]), 2)
