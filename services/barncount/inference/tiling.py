"""Run a large input as overlapping tiles, so that memory doesn't grow with it."""

import math
from itertools import pairwise, product

import numpy as np

from barncount.inference.cells import SIDE_MULTIPLE, STRIDE
from barncount.inference.engine import Engine
from barncount.inference.marks import Marks
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Pixels

_GREY = 114


def run_tiled(engine: Engine, pixels: Pixels, kind: type[Marks], settings: Settings) -> Floats:
    """The cells of the whole input. Each comes from the one tile that has it in its core."""
    height, width = pixels.shape[:2]
    if min(height, width) < settings.min_side:
        return _run_on_grey(engine, pixels, kind, settings)
    margin = settings.tile_margin
    if height * width <= (settings.tile + 2 * margin) ** 2:
        whole: Floats = engine(pixels[None])[0]
        return whole
    across = _cores(width, settings.tile)
    cores = []
    for (top, bottom), (left, right) in product(_cores(height, settings.tile), across):
        x, y = max(0, left - margin), max(0, top - margin)
        tile = np.ascontiguousarray(pixels[y : bottom + margin, x : right + margin])
        rows = slice((top - y) // STRIDE, (bottom - y) // STRIDE)
        columns = slice((left - x) // STRIDE, (right - x) // STRIDE)
        cores.append(kind.shift_cells(engine(tile[None])[0, rows, columns], x, y))
    return np.vstack(
        [np.hstack(cores[i : i + len(across)]) for i in range(0, len(cores), len(across))]
    )


def _run_on_grey(engine: Engine, pixels: Pixels, kind: type[Marks], settings: Settings) -> Floats:
    height, width = pixels.shape[:2]
    extra_y, extra_x = (max(0, settings.min_side - side) for side in (height, width))
    y, x = extra_y // 2, extra_x // 2
    padded = np.pad(pixels, ((y, extra_y - y), (x, extra_x - x), (0, 0)), constant_values=_GREY)
    cells = run_tiled(engine, padded, kind, settings)[y // STRIDE :, x // STRIDE :]
    return kind.shift_cells(cells[: height // STRIDE, : width // STRIDE], -x, -y)


def _cores(length: int, tile: int) -> list[tuple[int, int]]:
    steps = np.linspace(0, length // SIDE_MULTIPLE, math.ceil(length / tile) + 1)
    return list(pairwise((steps.round().astype(int) * SIDE_MULTIPLE).tolist()))
