"""Choose a picture's scale from the picture, so that its animals are a size the model knows."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from barncount.inference.cells import COVER, SIDE_MULTIPLE, SIZE, STRIDE
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Size

_LIKELY, _CLEAR = 0.35, 0.7
_MIN_CLEAR_ANIMALS = 0.2
# A closer look finds more small animals. A third and yet larger pass needs a clear reason.
_SLACK = 1.15
_SEARCH_ZOOM = 2.5
_MIN_CHANGE = 1.25
_MIN_PIXELS = 96 * 96


def input_size(picture: Size, pixels: float) -> Size:
    """About this area in about the picture's shape. Stretching a little spares any padding."""
    aspect = min(max(picture[0] / picture[1], 1 / 32), 32)
    width, height = math.sqrt(pixels * aspect), math.sqrt(pixels / aspect)
    return _whole_steps(width), _whole_steps(height)


def typical_size(cells: Floats) -> float | None:
    """The median animal's size in input pixels, or None where no animal shows clearly."""
    cover, sizes = cells[..., COVER], cells[..., SIZE]
    if (STRIDE**2 / sizes[cover > _CLEAR] ** 2).sum() < _MIN_CLEAR_ANIMALS:
        return None
    sizes = sizes[cover > _LIKELY]
    # A vote for each cell would favour near animals, and one for each animal would favour specks.
    return float(np.quantile(sizes, 0.5, weights=1 / sizes, method="inverted_cdf"))


def scale_of(cells: Floats, settings: Settings) -> int | None:
    """The area that was counted, where it is one that suits the animals."""
    if not (settings.animal_size and settings.accepted_sizes) or typical_size(cells) is None:
        return None
    return int(cells.shape[0] * cells.shape[1] * STRIDE**2)


def run_at_best_scale(
    run: Callable[[Size], Floats], picture: Size, settings: Settings, scale: int | None = None
) -> Floats:
    """`scale` is the area to try first. A model of a fixed size ignores it."""
    if not (settings.animal_size and settings.accepted_sizes):
        return run(input_size(picture, settings.first_pixels))
    size = input_size(picture, settings.first_pixels)
    if scale:
        size = _size_of_scale(picture, min(max(scale, _MIN_PIXELS), settings.max_pixels))
    cells = run(size)
    typical = typical_size(cells)
    if typical is None and scale:  # The animals have gone, or are of quite another size.
        return run_at_best_scale(run, picture, settings)
    if typical is None:  # An empty floor, or animals too small to show.
        size = input_size(picture, settings.first_pixels * _SEARCH_ZOOM**2)
        closer = run(size)
        typical = typical_size(closer)
        if typical is None:
            return cells
        cells = closer
    smallest, largest = settings.accepted_sizes
    # A given scale has been corrected before, so it too is left only for a clear reason.
    for slack in (_SLACK, _SLACK) if scale else (1, _SLACK):
        if typical is None or smallest / slack <= typical <= largest:
            break
        pixels = size[0] * size[1] * (settings.animal_size / typical) ** 2
        pixels = min(max(pixels, _MIN_PIXELS), settings.max_pixels)
        if 1 / _MIN_CHANGE < pixels / (size[0] * size[1]) < _MIN_CHANGE:
            break
        size = input_size(picture, pixels)
        cells = run(size)
        typical = typical_size(cells)
    return cells


def _size_of_scale(picture: Size, scale: int) -> Size:
    """The very size that gave this scale, if any did. Rounding it again could give another."""
    width, height = input_size(picture, scale)
    steps = (0, -SIDE_MULTIPLE, SIDE_MULTIPLE)
    near = ((width + x, height + y) for x, y in product(steps, steps))
    return next((size for size in near if size[0] * size[1] == scale), (width, height))


def _whole_steps(length: float) -> int:
    return max(1, round(length / SIDE_MULTIPLE)) * SIDE_MULTIPLE
