"""Chickens as a density map: from a network's cells, merged over passes, and drawn."""

from collections.abc import Iterable, Sequence
from typing import Self

import cv2
import numpy as np

from barncount.inference.cells import COVER, DENSITY
from barncount.inference.marks.base import Marks
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Pixels, Size
from barncount.vision.peaks import place_birds

_MIN_COVER = 0.05
_MIN_BIRDS = 0.35
_COLOUR = (255, 30, 140)


class Density(Marks):
    """`values` has the birds in each cell of a grid over the upright picture."""

    # Half precision will do, as a stored map is never counted again.
    species, name, stored_type = "chicken", "density", np.float16
    calibration, labelme_shape = "gain", "point"

    @classmethod
    def decode(
        cls, passes: Iterable[tuple[Floats, Settings]], picture: Size, min_score: float | None
    ) -> Self:
        return cls(mean_density([find_density(cells, settings.gain) for cells, settings in passes]))

    @staticmethod
    def shift_cells(cells: Floats, x: int, y: int) -> Floats:
        return cells.copy()

    @staticmethod
    def mirror_cells(cells: Floats) -> Floats:
        return cells[:, ::-1].copy()

    def spread(self, picture: Size) -> tuple[Floats, Floats]:
        rows, columns = self.values.shape
        x, y = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
        return np.column_stack([x.ravel(), y.ravel()]), self.values.ravel()

    def shapes(self, picture: Size) -> Floats:
        return (place_birds(self.values) * picture)[:, None]

    def draw(self, canvas: Pixels, zoom: float, on_heat_map: bool) -> Pixels:
        if on_heat_map:  # The tint would hide it.
            return canvas
        # The root keeps large, near birds visible beside small, far ones.
        heat = np.sqrt(self.values / max(float(self.values.max()), 0.05)).astype(np.float32)
        alpha = 0.8 * cv2.resize(heat, canvas.shape[1::-1])
        return cv2.blendLinear(np.full_like(canvas, _COLOUR), canvas, alpha, 1 - alpha)


def find_density(cells: Floats, gain: float) -> Floats:
    """Birds in each cell."""
    density = cells[..., DENSITY].astype(float) * gain
    # Traces on floor and equipment would add up to birds, so each patch must hold enough of one.
    covered = (cells[..., COVER] > _MIN_COVER).astype(np.uint8)
    patches = cv2.connectedComponents(covered)[1].astype(np.intp)
    birds = np.bincount(patches.ravel(), density.ravel())
    return np.where((patches > 0) & (birds[patches] > _MIN_BIRDS), density, 0)


def mean_density(passes: Sequence[Floats]) -> Floats:
    """On the first pass's grid. No map's sum changes as it is resized."""
    if len(passes) == 1:
        return passes[0]
    total = np.zeros_like(passes[0])
    for density in passes:
        resized = cv2.resize(density, total.shape[::-1], interpolation=cv2.INTER_AREA)
        total += resized * density.sum() / max(resized.sum(), 1e-9)
    return total / len(passes)
