"""Run a large input as overlapping tiles, so that memory doesn't grow with it."""

import math
from itertools import pairwise, product

import numpy as np

from barncount.inference.cells import SIDE_MULTIPLE, STRIDE
from barncount.inference.engine import Engine
from barncount.inference.marks import Marks
from barncount.vision.arrays import Floats, Pixels

_WHOLE_UP_TO = 600_000
_TILE, _MARGIN = 640, 64


def run_tiled(engine: Engine, pixels: Pixels, kind: type[Marks]) -> Floats:
    """The cells of the whole input. Each comes from the one tile that has it in its core."""
    height, width = pixels.shape[:2]
    if height * width <= _WHOLE_UP_TO:
        whole: Floats = engine(pixels[None])[0]
        return whole
    across = _cores(width)
    cores = []
    for (top, bottom), (left, right) in product(_cores(height), across):
        x, y = max(0, left - _MARGIN), max(0, top - _MARGIN)
        tile = np.ascontiguousarray(pixels[y : bottom + _MARGIN, x : right + _MARGIN])
        rows = slice((top - y) // STRIDE, (bottom - y) // STRIDE)
        columns = slice((left - x) // STRIDE, (right - x) // STRIDE)
        cores.append(kind.shift_cells(engine(tile[None])[0, rows, columns], x, y))
    return np.vstack(
        [np.hstack(cores[i : i + len(across)]) for i in range(0, len(cores), len(across))]
    )


def _cores(length: int) -> list[tuple[int, int]]:
    steps = np.linspace(0, length // SIDE_MULTIPLE, math.ceil(length / _TILE) + 1)
    return list(pairwise((steps.round().astype(int) * SIDE_MULTIPLE).tolist()))
