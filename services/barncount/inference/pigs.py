"""From a detector's cells to pigs."""

import numpy as np

from barncount.inference.cells import BOX, MAX_IOU, MIN_QUALITY, QUALITY, SCORE, STRIDE
from barncount.vision.arrays import Floats, Size
from barncount.vision.boxes import areas, suppress_overlaps


def find_pigs(cells: Floats, picture: Size, min_score: float) -> Floats:
    """Rows of x1, y1, x2, y2 and score in the picture's pixels, best first."""
    seen = np.tile(cells.shape[1::-1], 2) * STRIDE
    found = cells[cells[..., QUALITY] > MIN_QUALITY]
    found = found[suppress_overlaps(found[:, BOX], found[:, QUALITY], MAX_IOU)]
    boxes = (found[:, BOX] / seen).clip(0, 1) * np.tile(picture, 2)
    pigs = np.column_stack([boxes, found[:, SCORE]])
    pigs = pigs[(pigs[:, 4] >= min_score) & (areas(pigs) > 0)]
    return pigs[np.argsort(-pigs[:, 4], kind="stable")]
