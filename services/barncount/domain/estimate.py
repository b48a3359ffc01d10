"""From the counts of many frames to one figure. docs/inventory.md has how these were chosen."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple, TypeAlias, TypeVar

from barncount.domain.sampling import Sample, extrapolate
from barncount.domain.times import Micros
from barncount.domain.views import ViewRevision

TYPICAL, LOW, HIGH = 0.7, 0.1, 0.9
_BEST = 0.97
_WHOLE, _ENOUGH = 0.99, 0.499  # A half, but for rounding.
_MARGIN = 0.1
"""How far from the range's edge to its count a book must come, lest an alert flicker there."""
_Count = TypeVar("_Count", int, float)


@dataclass(frozen=True)
class Estimate:
    count: int
    low: int
    high: int
    frames: int
    extrapolated: bool = False
    """If so, `low` to `high` is a 90% confidence interval for the whole house."""

    def rules_out(self, animals: int) -> bool:
        return not self.low <= animals <= self.high


class Count(NamedTuple):
    """One view's count in one frame."""

    animals: float
    """Before rounding."""
    low: int | None = None
    high: int | None = None
    hidden: float | None = None
    """How many more are probably behind them."""


Seen: TypeAlias = Mapping[ViewRevision, Sequence[Count]]


class _Spread(NamedTuple):
    typical: float
    low: float
    high: float


def quantile(counts: Sequence[_Count], share: float) -> _Count:
    """By nearest rank, so that it is a count that some frame gave."""
    return sorted(counts)[max(0, math.ceil(round(share * len(counts), 6)) - 1)]


def estimate_pen(seen: Seen, span: Micros = 0) -> Estimate | None:
    """`seen` has every view of the pen, and `span` is the time from their first count to the last.

    None where a floor has no count, unless it is a house that can do without that floor.
    It rounds once, at the end: in a view of a hundredth of a house, 0.4 birds stand for 40.
    """
    floors: dict[str, list[Sequence[Count]]] = defaultdict(list)
    for view, counts in seen.items():
        floors[view.floor] += [counts] if counts else []
    if not (frames := sum(map(len, seen.values()))):
        return None
    areas = {view.floor: view.floor_area_m2 for view in seen if view.floor_area_m2}
    pen_area = max(view.pen_area_m2 or 0 for view in seen)
    seen_area = sum(area for floor, area in areas.items() if floors[floor])
    if len(areas) == len(floors) and seen_area < pen_area * _WHOLE:
        if seen_area < _ENOUGH * sum(areas.values()):
            return None
        samples = [max(_sample(c, areas[f]) for c in own) for f, own in floors.items() if own]
        count, low, high = extrapolate(samples, pen_area, span)
        return Estimate(round(count), round(low), round(high), frames, extrapolated=True)
    if not all(floors.values()):
        return None
    count, low, high = _combine(sum, (_combine(max, map(_of_view, own)) for own in floors.values()))
    return Estimate(round(count), round(low), round(high), frames)


def book_is_ruled_out(
    parts: Sequence[Estimate], booked: Collection[int], now: int, factor: float = 1
) -> bool | None:
    """As `alerts.count_is_off`, for a house of which the cameras see only a part.

    A hand count's `factor` only widens what is accepted, as it changes while the birds grow.
    """
    less, more = sorted((1, factor))
    fewest, most = less * min(booked), more * max(booked)
    if max(p.high for p in parts) < fewest or min(p.low for p in parts) > most:
        return True
    inner = [[end + _MARGIN * (p.count - end) for end in (p.low, p.high)] for p in parts[1:]]
    is_back = all(low <= more * now and less * now <= high for low, high in inner)
    return False if is_back else None


def surely_held(estimate: Estimate, booked: float) -> Estimate:
    """A house's count, lowered towards its book as far as its range allows."""
    if not estimate.extrapolated:
        return estimate
    return replace(estimate, count=min(estimate.count, max(estimate.low, round(booked))))


def mean_in_view(seen: Seen) -> float:
    """Steadier than an estimate, and so better for noticing a change, but under the herd."""
    floors: dict[str, float] = defaultdict(float)
    for view, counts in seen.items():
        if counts:
            floors[view.floor] = max(floors[view.floor], fmean(each.animals for each in counts))
    return sum(floors.values())


def estimate_day(hours: Sequence[Estimate]) -> Estimate:
    """Each hour weighs the same, however many frames it had."""
    extrapolated = any(hour.extrapolated for hour in hours)
    # A house's hourly ranges allow for the birds' wandering already.
    low, high = (0.5, 0.5) if extrapolated else (LOW, HIGH)
    return Estimate(
        count=quantile([hour.count for hour in hours], 0.5),
        low=quantile([hour.low for hour in hours], low),
        high=quantile([hour.high for hour in hours], high),
        frames=sum(hour.frames for hour in hours),
        extrapolated=extrapolated,
    )


def add_up(parts: Sequence[Estimate]) -> Estimate:
    return Estimate(
        count=sum(part.count for part in parts),
        low=sum(part.low for part in parts),
        high=sum(part.high for part in parts),
        frames=sum(part.frames for part in parts),
        extrapolated=any(part.extrapolated for part in parts),
    )


def _sample(counts: Sequence[Count], area: float) -> Sample:
    """By the mean, as birds walk in and out of view. A high count is no nearer the truth."""
    error = fmean(((count.high or 0) - (count.low or 0)) / 2 for count in counts)
    return Sample(fmean(count.animals for count in counts), area, error)


def _of_view(counts: Sequence[Count]) -> _Spread:
    in_view = [count.animals for count in counts]
    herd = quantile([count.animals + (count.hidden or 0) for count in counts], TYPICAL)
    # Seen from above, pigs side by side overlap and hide none. So some frames must show them all.
    typical = min(herd, quantile(in_view, _BEST))
    low, high = quantile(in_view, LOW), max(typical, quantile(in_view, HIGH))
    # A model errs alike in neighbouring frames, so more frames don't narrow its own range.
    if lows := [count.low for count in counts if count.low is not None]:
        highs = [
            (count.high or 0) + (count.hidden or 0) for count in counts if count.low is not None
        ]
        low, high = min(low, quantile(lows, TYPICAL)), max(high, quantile(highs, TYPICAL))
    return _Spread(typical, low, high)


def _combine(how: Callable[[Iterable[float]], float], parts: Iterable[_Spread]) -> _Spread:
    return _Spread(*map(how, zip(*parts, strict=True)))
