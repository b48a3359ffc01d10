"""Choose a picture's scale from the picture, so that its animals are a size the model knows."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from barncount.inference.cells import COVER, DENSITY, SIDE_MULTIPLE, SIZE, STRIDE
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Size

_LIKELY, _CLEAR = 0.35, 0.7
_MIN_CLEAR_ANIMALS = 0.2
# A closer look finds more small animals. A third and yet larger pass needs a clear reason.
_SLACK = 1.15
_SEARCH_ZOOM = 2.5
_MIN_CHANGE, _ROOM = 1.25, 1.5
_MIN_PIXELS = 112 * 112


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
    sizes = np.sort(sizes[cover > _LIKELY])
    # A vote for each cell would favour near animals, and one for each animal would favour specks.
    votes = (1 / sizes).cumsum()
    return float(sizes[np.searchsorted(votes, votes[-1] / 2)])


def scale_of(cells: Floats, settings: Settings) -> int | None:
    """The area that was counted, where it is one that suits the animals."""
    return _area(cells) if settings.animal_size and typical_size(cells) else None


def run_at_best_scale(
    run: Callable[[Size], Floats], picture: Size, settings: Settings, scale: int | None = None
) -> Floats:
    """`scale` is the area to try first. A model of a fixed size ignores it."""
    if not settings.animal_size:
        return run(input_size(picture, settings.first_pixels))
    if scale:
        cells = run(_size_of_scale(picture, min(max(scale, _MIN_PIXELS), settings.max_pixels)))
        # One that doesn't suit is dropped, not corrected. Corrections that carried over from
        # frame to frame could close in on specks.
        typical = typical_size(cells) if _is_sure(cells, settings) else None
        if typical and not _better_area(cells, typical, settings, _SLACK):
            return cells
    return _search(run, picture, settings)


def _search(run: Callable[[Size], Floats], picture: Size, settings: Settings) -> Floats:
    cells = first = run(input_size(picture, settings.first_pixels))
    if typical_size(first) is None:  # The animals may be too small to show.
        closer = run(input_size(picture, settings.first_pixels * _SEARCH_ZOOM**2))
        cells = closer if typical_size(closer) else first
    closest = cells
    for slack in (1, _SLACK):
        typical = typical_size(cells)
        if not (typical and (area := _better_area(cells, typical, settings, slack))):
            break
        cells = run(input_size(picture, area))
        closest = max(closest, cells, key=_area)
    # Specks pass for far animals, and only the closest look tells them apart.
    return cells if _is_sure(closest, settings) else _uncounted(cells)


def _uncounted(cells: Floats) -> Floats:
    """Cells in which no animal counts. A map's birds stay, with no cover, to widen the range."""
    blank = np.zeros_like(cells)
    blank[..., DENSITY] = cells[..., DENSITY]
    return blank


def _is_sure(cells: Floats, settings: Settings) -> bool:
    return bool(cells[..., COVER].max() >= settings.min_cover)


def _better_area(cells: Floats, typical: float, settings: Settings, slack: float) -> float | None:
    """The area that would show these animals at the model's size, unless this one will do."""
    assert settings.animal_size
    smallest, largest = settings.accepted_sizes or (0, math.inf)
    if smallest / slack <= typical <= largest:
        return None
    area = _area(cells)
    # Near animals shrink no further than they must: the smaller they are, the more look like them.
    goal = (
        settings.animal_size if typical < smallest else max(settings.animal_size, largest / _ROOM)
    )
    better = area * (goal / typical) ** 2
    better = min(max(better, _MIN_PIXELS), settings.max_pixels)
    return None if 1 / _MIN_CHANGE < better / area < _MIN_CHANGE else better


def _area(cells: Floats) -> int:
    return int(cells.shape[0] * cells.shape[1] * STRIDE**2)


def _size_of_scale(picture: Size, scale: int) -> Size:
    """The very size that gave this scale, if any did. Rounding it again could give another."""
    width, height = input_size(picture, scale)
    steps = (0, -SIDE_MULTIPLE, SIDE_MULTIPLE)
    near = ((width + x, height + y) for x, y in product(steps, steps))
    return next((size for size in near if size[0] * size[1] == scale), (width, height))


def _whole_steps(length: float) -> int:
    return max(1, round(length / SIDE_MULTIPLE)) * SIDE_MULTIPLE
