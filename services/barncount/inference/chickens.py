"""From a density network's cells to birds."""

import cv2
import numpy as np

from barncount.inference.cells import COVER, DENSITY
from barncount.vision.arrays import Floats

_MIN_COVER = 0.05
_MIN_BIRDS = 0.35


def find_density(cells: Floats, gain: float) -> Floats:
    """Birds in each cell."""
    density = cells[..., DENSITY].astype(float) * gain
    # Traces on floor and equipment would add up to birds, so each patch must hold enough of one.
    covered = (cells[..., COVER] > _MIN_COVER).astype(np.uint8)
    patches = cv2.connectedComponents(covered)[1].astype(np.intp)
    birds = np.bincount(patches.ravel(), density.ravel())
    return np.where((patches > 0) & (birds[patches] > _MIN_BIRDS), density, 0)


def cell_centres(density: Floats) -> Floats:
    """Each cell's (x, y) as fractions of the picture, row by row."""
    rows, columns = density.shape
    x, y = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
    return np.column_stack([x.ravel(), y.ravel()])
