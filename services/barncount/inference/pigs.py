"""From a detector's cells to pigs."""

from itertools import product

import numpy as np

from barncount.inference.cells import BOX, MAX_IOU, MIN_QUALITY, QUALITY, SCORE, STRIDE
from barncount.vision.arrays import Floats, Indices, Size
from barncount.vision.boxes import areas, suppress_overlaps

_WINDOW, _MARGIN = 64, 8


def find_pigs(cells: Floats, picture: Size, min_score: float) -> Floats:
    """Rows of x1, y1, x2, y2 and score in the picture's pixels, best first."""
    seen = np.tile(cells.shape[1::-1], 2) * STRIDE
    corners = product(range(0, cells.shape[0], _WINDOW), range(0, cells.shape[1], _WINDOW))
    found = np.concatenate([_survivors(cells, np.array(corner)) for corner in corners])
    boxes = (found[:, BOX] / seen).clip(0, 1) * np.tile(picture, 2)
    pigs = np.column_stack([boxes, found[:, SCORE]])
    pigs = pigs[(pigs[:, 4] >= min_score) & (areas(pigs) > 0)]
    return pigs[np.argsort(-pigs[:, 4], kind="stable")]


def _survivors(cells: Floats, corner: Indices) -> Floats:
    """Suppress within one window of cells. Rival boxes come from nearby, so time stays linear."""
    (top, left), (bottom, right) = (corner - _MARGIN).clip(0), corner + _WINDOW + _MARGIN
    places = np.argwhere(cells[top:bottom, left:right, QUALITY] > MIN_QUALITY) + np.array(
        [top, left]
    )
    found = cells[places[:, 0], places[:, 1]]
    kept = suppress_overlaps(found[:, BOX], found[:, QUALITY], MAX_IOU)
    own: Floats = found[kept[((places[kept] - corner) // _WINDOW == 0).all(axis=1)]]
    return own
