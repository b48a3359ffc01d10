"""Where the birds are, how evenly, and how much they move. docs/houses.md has the formulas."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from barncount.domain.times import SECOND, Micros
from barncount.domain.views import ViewRevision
from barncount.vision.arrays import Floats
from barncount.vision.floor_grid import COLUMNS, PATCH, ROWS, Floor, coarse, patch_around

FEWEST_BIRDS = 10
"""With fewer, evenness and activity would be chance."""
SHORTEST_GAP, _USUAL_GAP, _LONGEST_GAP = 8 * SECOND, 10 * SECOND, 70 * SECOND
"""The longest allows for a camera that is a little late with its frame a minute."""
_BLUR = 1.5
"""In the model's cells: about a third of a bird, so that a turn of the head is no move."""


@dataclass(frozen=True, eq=False)
class Sums:
    """Over some frames of one view."""

    frames: int = 0
    birds: float = 0
    rated: int = 0
    """The frames that have an evenness."""
    evenness: float = 0
    pairs: int = 0
    """The frames that have an activity."""
    activity: float = 0
    mean_weight_kg: float | None = None
    grid: Floats = field(default_factory=lambda: np.zeros((ROWS, COLUMNS)))
    peaks: Floats = field(default_factory=lambda: np.zeros((ROWS, COLUMNS)))
    """The most birds that any frame had in the patch around each cell."""

    @classmethod
    def of_frame(cls, density: Floats, floor: Floor, moved: float | None = None) -> "Sums":
        """`density` has only the birds on that floor, and `moved` is the frame's activity."""
        grid = coarse(density)
        birds = float(grid.sum())
        is_rated = birds >= FEWEST_BIRDS
        even = evenness(_patches(grid), _patches(floor.cells)) if is_rated else 0
        pairs, peaks = int(moved is not None), patch_around(grid)
        return cls(1, birds, int(is_rated), even, pairs, moved or 0, None, grid, peaks)

    def __add__(self, later: "Sums") -> "Sums":
        return Sums(
            self.frames + later.frames,
            self.birds + later.birds,
            self.rated + later.rated,
            self.evenness + later.evenness,
            self.pairs + later.pairs,
            self.activity + later.activity,
            later.mean_weight_kg or self.mean_weight_kg,
            self.grid + later.grid,
            np.maximum(self.peaks, later.peaks),
        )


class Distribution(NamedTuple):
    frames: int
    birds_in_view: float
    area_m2: float | None
    birds_per_m2: float | None
    kg_per_m2: float | None
    evenness: float | None
    activity: float | None


def evenness(birds: Floats, floor: Floats) -> float:
    """The share of the birds that could stay where they are, if all were to be spread evenly."""
    return 1 - _dissimilarity(birds, floor)


def activity(before: Floats, after: Floats, gap: Micros) -> float | None:
    """The share of the birds that change their place in ten seconds, from two density maps."""
    if not SHORTEST_GAP <= gap <= _LONGEST_GAP or min(before.sum(), after.sum()) < FEWEST_BIRDS:
        return None
    return change(before, after, gap)


def change(before: Floats, after: Floats, gap: Micros) -> float:
    """It grows about as the cube root of the gap, as birds that have moved move on or come back."""
    # Two frames may have been counted at different scales.
    alike = (cv2.resize(each.astype(np.float32), after.shape[::-1]) for each in (before, after))
    blurred = (cv2.GaussianBlur(each, (0, 0), _BLUR) for each in alike)
    return min(1, _dissimilarity(*blurred) * float(np.cbrt(_USUAL_GAP / gap)))


def distribution_of(sums: Sums, area: float | None = None) -> Distribution:
    birds = sums.birds / sums.frames
    density = birds / area if area else None
    return Distribution(
        sums.frames,
        birds,
        area,
        density,
        density * sums.mean_weight_kg if density is not None and sums.mean_weight_kg else None,
        sums.evenness / sums.rated if sums.rated else None,
        sums.activity / sums.pairs if sums.pairs else None,
    )


def area_in_view(view: ViewRevision) -> float | None:
    return view.floor_area_m2 or (view.rectangle and view.rectangle.area_m2(view.zone)) or None


def whole_house(views: Mapping[ViewRevision, Distribution]) -> Distribution:
    """Of views of one floor, the one with the most birds is used."""
    fullest_last = sorted(views.items(), key=lambda item: item[1].birds_in_view)
    parts = list({view.floor: part for view, part in fullest_last}.values())
    birds, areas = [part.birds_in_view for part in parts], [part.area_m2 or 0 for part in parts]
    even = _mean((part.evenness for part in parts), birds)
    if even is not None and all(areas):
        even *= evenness(np.array(birds), np.array(areas))
    return Distribution(
        sum(part.frames for part in views.values()),
        sum(birds),
        sum(areas) if all(areas) else None,
        _mean((part.birds_per_m2 for part in parts), areas),
        _mean((part.kg_per_m2 for part in parts), areas),
        even,
        _mean((part.activity for part in parts), birds),
    )


def _mean(values: Iterable[float | None], weights: Sequence[float]) -> float | None:
    known = [(v, weight) for v, weight in zip(values, weights, strict=True) if v is not None]
    return sum(v * weight for v, weight in known) / sum(w for _, w in known) if known else None


def _dissimilarity(one: Floats, other: Floats) -> float:
    return float(np.abs(one / one.sum() - other / other.sum()).sum() / 2)


def _patches(grid: Floats) -> Floats:
    sums: Floats = grid.reshape(ROWS // PATCH, PATCH, COLUMNS // PATCH, PATCH).sum(axis=(1, 3))
    return sums
