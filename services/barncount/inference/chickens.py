"""From a density network's cells to birds."""

import numpy as np

from barncount.inference.cells import COVER, DENSITY
from barncount.vision.arrays import Floats

_MIN_COVER = 0.05


def find_density(cells: Floats, gain: float) -> Floats:
    """Birds in each cell."""
    # Traces on bare floor would add up to birds over thousands of cells.
    return np.where(cells[..., COVER] > _MIN_COVER, cells[..., DENSITY].astype(float) * gain, 0)


def cell_centres(density: Floats) -> Floats:
    """Each cell's (x, y) as fractions of the picture, row by row."""
    rows, columns = density.shape
    x, y = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
    return np.column_stack([x.ravel(), y.ravel()])
