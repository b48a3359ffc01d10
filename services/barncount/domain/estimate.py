"""From the counts of many frames to one figure. docs/inventory.md has how these were chosen."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, TypeAlias, TypeVar

from barncount.domain.views import ViewRevision

TYPICAL, LOW, HIGH = 0.7, 0.1, 0.9
_BEST = 0.97
_WHOLE = 0.99
_Count = TypeVar("_Count", int, float)


@dataclass(frozen=True)
class Estimate:
    count: int
    low: int
    high: int
    frames: int
    extrapolated: bool = False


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


def estimate_pen(seen: Seen) -> Estimate | None:
    """`seen` has every view of the pen. None where a floor has no count.

    It rounds once, at the end: in a view of a hundredth of a house, 0.4 birds stand for 40.
    """
    by_floor: dict[str, list[_Spread]] = defaultdict(list)
    for view, counts in seen.items():
        by_floor[view.floor] += [_of_view(counts)] if counts else []
    if not by_floor or not all(by_floor.values()):
        return None
    floors = {floor: _combine(max, views) for floor, views in by_floor.items()}
    count, low, high = _combine(sum, floors.values())
    areas = {view.floor: view.floor_area_m2 for view in seen if view.floor_area_m2}
    pen_area, seen_area = max(view.pen_area_m2 or 0 for view in seen), sum(areas.values())
    extrapolated = len(areas) == len(floors) and seen_area < pen_area * _WHOLE
    if extrapolated:
        # What no camera sees may be as thin as the thinnest view, or as crowded as the fullest.
        unseen = pen_area - seen_area
        count = count * pen_area / seen_area
        low = min(count, low + unseen * min(floors[f].low / areas[f] for f in floors))
        high = max(count, high + unseen * max(floors[f].high / areas[f] for f in floors))
    frames = sum(map(len, seen.values()))
    return Estimate(round(count), round(low), round(high), frames, extrapolated)


def mean_in_view(seen: Seen) -> float:
    """Steadier than an estimate, and so better for noticing a change, but under the herd."""
    floors: dict[str, float] = defaultdict(float)
    for view, counts in seen.items():
        if counts:
            floors[view.floor] = max(floors[view.floor], fmean(each.animals for each in counts))
    return sum(floors.values())


def estimate_day(hours: Sequence[Estimate]) -> Estimate:
    """Each hour weighs the same, however many frames it had."""
    return Estimate(
        count=quantile([hour.count for hour in hours], 0.5),
        low=quantile([hour.low for hour in hours], LOW),
        high=quantile([hour.high for hour in hours], HIGH),
        frames=sum(hour.frames for hour in hours),
        extrapolated=any(hour.extrapolated for hour in hours),
    )


def add_up(parts: Sequence[Estimate]) -> Estimate:
    return Estimate(
        count=sum(part.count for part in parts),
        low=sum(part.low for part in parts),
        high=sum(part.high for part in parts),
        frames=sum(part.frames for part in parts),
        extrapolated=any(part.extrapolated for part in parts),
    )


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
