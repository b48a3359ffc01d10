"""From the counts of many frames to one figure. docs/inventory.md has how these were chosen."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from barncount.domain.views import ViewRevision

TYPICAL, LOW, HIGH = 0.7, 0.1, 0.9
_WHOLE = 0.99


@dataclass(frozen=True)
class Estimate:
    count: int
    low: int
    high: int
    frames: int
    extrapolated: bool = False


def quantile(counts: Sequence[int], share: float) -> int:
    """By nearest rank, so that it is a count that some frame gave."""
    return sorted(counts)[max(0, math.ceil(round(share * len(counts), 6)) - 1)]


def estimate_pen(seen: Mapping[ViewRevision, Sequence[int]]) -> Estimate | None:
    """`seen` has every view of the pen with its counts. None where a floor has none."""
    by_floor: dict[str, list[Estimate]] = defaultdict(list)
    for view, counts in seen.items():
        by_floor[view.floor] += [_of_view(counts)] if counts else []
    if not by_floor or not all(by_floor.values()):
        return None
    floors = {floor: _largest(views) for floor, views in by_floor.items()}
    in_view = add_up(list(floors.values()))
    areas = {view.floor: view.floor_area_m2 for view in seen if view.floor_area_m2}
    pen_area = max(view.pen_area_m2 or 0 for view in seen)
    if len(areas) < len(floors) or sum(areas.values()) >= pen_area * _WHOLE:
        return in_view
    # What no camera sees may be as thin as the thinnest view, or as crowded as the fullest.
    unseen = pen_area - sum(areas.values())
    return Estimate(
        count=round(in_view.count * pen_area / sum(areas.values())),
        low=in_view.low + math.floor(unseen * min(floors[f].low / areas[f] for f in floors)),
        high=in_view.high + math.ceil(unseen * max(floors[f].high / areas[f] for f in floors)),
        frames=in_view.frames,
        extrapolated=True,
    )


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


def _of_view(counts: Sequence[int]) -> Estimate:
    typical, low, high = (quantile(counts, share) for share in (TYPICAL, LOW, HIGH))
    return Estimate(typical, low, high, len(counts))


def _largest(views: Sequence[Estimate]) -> Estimate:
    return Estimate(
        count=max(view.count for view in views),
        low=max(view.low for view in views),
        high=max(view.high for view in views),
        frames=sum(view.frames for view in views),
    )
