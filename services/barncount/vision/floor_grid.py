"""A coarse grid over a picture, with the birds and the floor in each of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from barncount.vision.arrays import Flags, Floats
from barncount.vision.floor import Rectangle
from barncount.vision.zones import Zone

ROWS, COLUMNS = 20, 30
PATCH = 5
"""A patch's side in cells: a sixth of the picture's width, and a quarter of its height."""
_FINE = (4 * ROWS, 4 * COLUMNS)


@dataclass(frozen=True)
class Floor:
    """The part of a picture that is in any of the zones. Without zones, all of it."""

    zones: Sequence[Zone] = ()
    rectangle: Rectangle | None = None

    @cached_property
    def cells(self) -> Floats:
        """The floor in each cell: in m² with a rectangle, or else as a share of the picture."""
        inside = self.mask(_FINE)
        areas = inside / inside.size
        if self.rectangle:
            areas[inside] *= self.rectangle.scale_at(_middles(_FINE)[inside.ravel()])
        return coarse(areas)

    def mask(self, shape: tuple[int, ...]) -> Flags:
        """For a grid of any size over the picture."""
        if not self.zones:
            return np.ones(shape, bool)
        points = _middles(shape)
        inside: Flags = np.any([zone.contains(points) for zone in self.zones], axis=0)
        return inside.reshape(shape)


def coarse(fine: Floats) -> Floats:
    """The sum in each cell of the grid."""
    means = cv2.resize(fine.astype(float), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    sums: Floats = means * fine.sum(dtype=float) / max(means.sum(), 1e-12)
    return sums


def patch_around(grid: Floats) -> Floats:
    """For each cell, the sum of the patch that it is the middle of."""
    return cv2.boxFilter(grid, -1, (PATCH, PATCH), normalize=False, borderType=cv2.BORDER_CONSTANT)


def _middles(shape: tuple[int, ...]) -> Floats:
    rows, columns = np.indices(shape).reshape(2, -1) + 0.5
    return np.column_stack([columns / shape[1], rows / shape[0]])
