"""From a detector's cells to pigs."""

from itertools import product

import numpy as np

from barncount.inference.cells import BOX, QUALITY, SCORE, STRIDE, proposals
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Indices, Size
from barncount.vision.boxes import areas, suppress_overlaps

LOWEST_SCORE = 0.01
"""Boxes below it are too faint to matter to any figure."""
_WINDOW, _MARGIN = 64, 8


def find_pigs(cells: Floats, picture: Size, settings: Settings) -> Floats:
    """Rows of x1, y1, x2, y2 and score in the picture's pixels, best first, however faint."""
    seen = np.tile(cells.shape[1::-1], 2) * STRIDE
    corners = product(range(0, cells.shape[0], _WINDOW), range(0, cells.shape[1], _WINDOW))
    offered = proposals(cells)
    found = np.concatenate([_survivors(offered, np.array(corner), settings) for corner in corners])
    boxes = (found[:, BOX] / seen).clip(0, 1) * np.tile(picture, 2)
    pigs = np.column_stack([boxes, found[:, SCORE]])[areas(boxes) > 0]
    return pigs[np.argsort(-pigs[:, 4], kind="stable")]


def _survivors(offered: Floats, corner: Indices, settings: Settings) -> Floats:
    """Suppress within one window of cells. Rival boxes come from nearby, so time stays linear."""
    start, end = (corner - _MARGIN).clip(0), corner + _WINDOW + _MARGIN
    window = offered[start[0] : end[0], start[1] : end[1]]
    likely = window[..., QUALITY] > settings.min_quality
    found, places = window[likely], np.argwhere(likely)[:, :2] + start
    kept = suppress_overlaps(found[:, BOX], found[:, QUALITY], settings.max_iou)
    own: Floats = found[kept[((places[kept] - corner) // _WINDOW == 0).all(axis=1)]]
    return own
