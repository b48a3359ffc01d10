"""Chickens as a density map: from a network's cells, merged over passes, and drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from barncount.inference.cells import COVER, DENSITY, SIZE, STRIDE
from barncount.inference.marks.base import SURE_COLOUR, UNSURE_COLOUR, Chances, Marks
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Pixels, Size
from barncount.vision.peaks import peak_masses, peak_maxima, place_birds, towards_whole_birds

_MIN_COVER, _UNSURE_COVER, _SURE_COVER = 0.05, 0.3, 0.9
_MIN_BIRDS, _UNSURE_BIRDS = 0.35, 0.25
_SIDES = (2, 12)  # Of a box, in cells.
_TRACE = 0.003  # Birds in a cell.
# Fitted to the fast starter's set-aside pictures, as docs/accuracy.md describes.
_DRIFT, _DRIFT_IF_HARD, _MISSED_IF_HARD = 0.02, 0.3, 0.1
_CLOSE_UP_SHARES, _UNSURE_SHARES = (0.08, 0.2), (0.05, 0.1)
_COLOUR = (255, 30, 140)


@dataclass(frozen=True, eq=False)
class Density(Marks):
    """`values` has the birds in each cell of a grid over the upright picture."""

    # Half precision will do, as a stored map is never counted again.
    species, name, stored_type = "chicken", "density", np.float16
    calibration, labelme_shape = "gain", "point"

    left_out: Floats | None = None
    """On the same grid, what looked like birds and was too unsure to count. It is not stored."""

    @classmethod
    def decode(
        cls, passes: Iterable[tuple[Floats, Settings]], picture: Size, min_score: float | None
    ) -> Self:
        counted, left_out = [], []
        for cells, settings in passes:
            counted.append(find_density(cells, settings))
            raw = cells[..., DENSITY].astype(float)
            left_out.append(np.where((counted[-1] == 0) & (raw > _TRACE), raw, 0))
        return cls(mean_density(counted), mean_density(left_out))

    @staticmethod
    def lesson(cells: Floats, settings: Settings, picture: Size) -> tuple[Floats, Floats]:
        points = place_birds(find_density(cells, settings))
        grid = np.array(cells.shape[1::-1])
        columns, rows = (points * grid).astype(int).clip(0, grid - 1).T
        sizes, cover = cells[rows, columns, SIZE], cells[rows, columns, COVER]
        halves = sizes[:, None] / (2 * STRIDE * grid)
        boxes = np.hstack([points - halves, points + halves]).clip(0, 1)
        sure = boxes[cover > _SURE_COVER]
        unsure = np.vstack([boxes[cover <= _SURE_COVER], _left_over(cells[..., COVER], sure)])
        return sure * np.tile(picture, 2), unsure * np.tile(picture, 2)

    @staticmethod
    def shift_cells(cells: Floats, x: int, y: int) -> Floats:
        return cells.copy()

    @staticmethod
    def mirror_cells(cells: Floats) -> Floats:
        return cells[:, ::-1].copy()

    @property
    def total(self) -> float:
        return float(self.values.sum())

    def spread(self, picture: Size) -> tuple[Floats, Floats]:
        rows, columns = self.values.shape
        x, y = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
        return np.column_stack([x.ravel(), y.ravel()]), self.values.ravel()

    def chances(self, picture: Size) -> Chances:
        """A picture is hard where its birds are large, or where many of its peaks are unsure.

        Large birds are seen from close by, and hide others. Unsure peaks show a scene that the
        model doesn't know, in which it errs the same way all over.
        """
        points, birds = self.spread(picture)
        left_out = np.zeros_like(birds) if self.left_out is None else self.left_out.ravel()
        variances = self._variances()
        # A bird that was left out is an even chance, whose variance is a quarter.
        unsure = (variances.sum() + left_out.sum() / 4) / max(birds.sum() + left_out.sum(), 1e-9)
        held = birds + left_out > 0
        shares = self._sides().ravel()[held] / np.sqrt(self.values.size)
        hard = birds[held] * np.maximum(
            np.interp(shares, _CLOSE_UP_SHARES, (0, 1)), np.interp(unsure, _UNSURE_SHARES, (0, 1))
        )
        return Chances(
            points[held],
            birds[held] + _MISSED_IF_HARD * hard + left_out[held],
            variances[held],
            _DRIFT * birds[held] + _DRIFT_IF_HARD * hard + left_out[held],
        )

    def shapes(self, picture: Size) -> Floats:
        return (place_birds(self.values) * picture)[:, None]

    def boxes(self, picture: Size) -> Floats:
        points, grid = place_birds(self.values.astype(float)), np.array(self.values.shape[::-1])
        columns, rows = (points * grid).astype(int).T
        half = self._sides()[rows, columns, None] / (2 * grid)
        boxes: Floats = np.hstack([points - half, points + half]) * np.tile(picture, 2)
        return boxes

    def draw(self, canvas: Pixels, zoom: float, on_heat_map: bool) -> Pixels:
        """A dot for each bird, or a ring where its peak is far from a whole number of birds."""
        density = self.values.astype(float)
        if not on_heat_map:  # The tint would hide it.
            canvas = self._tinted(canvas)
        points = place_birds(density)
        columns, rows = (points * density.shape[::-1]).astype(int).T
        masses = peak_masses(density)[rows, columns]
        sure = np.abs(masses - masses.round().clip(1)) < _UNSURE_BIRDS
        radius = round(np.clip(max(canvas.shape) / max(density.shape) / 2, 3, 8))
        for middle, is_sure in zip((points * canvas.shape[1::-1]).astype(int), sure, strict=True):
            if is_sure:
                cv2.circle(canvas, middle.tolist(), radius + 1, (0, 0, 0), -1, cv2.LINE_AA)
                cv2.circle(canvas, middle.tolist(), radius, SURE_COLOUR, -1, cv2.LINE_AA)
            else:
                cv2.circle(canvas, middle.tolist(), radius + 2, (0, 0, 0), 4, cv2.LINE_AA)
                cv2.circle(canvas, middle.tolist(), radius + 2, UNSURE_COLOUR, 2, cv2.LINE_AA)
        return canvas

    @property
    def doubt(self) -> float:
        return float(self._variances().sum())

    def _variances(self) -> Floats:
        """For each cell. A peak of 1.3 birds is one bird, and a chance of 0.3 of a second."""
        density = self.values.astype(float)
        masses = peak_masses(density).clip(1e-12)
        odd = masses % 1
        variances: Floats = odd * (1 - odd) * density / masses
        return variances.ravel()

    def _sides(self) -> Floats:
        """The size in cells of a bird at each place. It is a bell, a fifth of that wide."""
        density = self.values.astype(np.float32)
        squares, birds = (cv2.GaussianBlur(each, (0, 0), 3) for each in (density**2, density))
        sides: Floats = 5 * np.sqrt(birds / (4 * np.pi * squares.clip(1e-12)))
        return sides.clip(*_SIDES)

    def _tinted(self, canvas: Pixels) -> Pixels:
        # The root keeps large, near birds visible beside small, far ones.
        heat = np.sqrt(self.values / max(float(self.values.max()), 0.05)).astype(np.float32)
        alpha = 0.5 * cv2.resize(heat, canvas.shape[1::-1])
        return cv2.blendLinear(np.full_like(canvas, _COLOUR), canvas, alpha, 1 - alpha)


def find_density(cells: Floats, settings: Settings) -> Floats:
    """Birds in each cell."""
    density = cells[..., DENSITY].astype(float)
    # Traces on floor and equipment would add up to birds, so each patch must hold enough of one.
    covered = (cells[..., COVER] > _MIN_COVER).astype(np.uint8)
    patches = cv2.connectedComponents(covered)[1].astype(np.intp)
    birds = np.bincount(patches.ravel(), density.ravel()) * settings.gain
    density = np.where((patches > 0) & (birds[patches] > _MIN_BIRDS), density, 0)
    if settings.min_peak_cover:
        is_sure = peak_maxima(density, cells[..., COVER]) >= settings.min_peak_cover
        density = np.where(is_sure, density, 0)
    return settings.gain * (towards_whole_birds(density) if settings.whole_birds else density)


def _left_over(cover: Floats, boxes: Floats) -> Floats:
    """Boxes round what looks like birds and is in no box, such as birds too near to count."""
    grid = np.tile(cover.shape[::-1], 2)
    left = (cover > _UNSURE_COVER).astype(np.uint8)
    for x1, y1, x2, y2 in (boxes * grid).round().astype(int):
        left[y1:y2, x1:x2] = 0
    patches = cv2.morphologyEx(left, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    corners, sides = np.hsplit(cv2.connectedComponentsWithStats(patches)[2][1:, :4], 2)
    fractions: Floats = np.hstack([corners, corners + sides]) / grid
    return fractions


def mean_density(passes: Sequence[Floats]) -> Floats:
    """On the first pass's grid. No map's sum changes as it is resized."""
    if len(passes) == 1:
        return passes[0]
    total = np.zeros_like(passes[0])
    for density in passes:
        resized = cv2.resize(density, total.shape[::-1], interpolation=cv2.INTER_AREA)
        total += resized * density.sum() / max(resized.sum(), 1e-9)
    return total / len(passes)
