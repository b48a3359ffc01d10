"""Choose a picture's scale from the picture, so that its animals are a size the model knows."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from barncount.inference.cells import COVER, SIDE_MULTIPLE, SIZE, STRIDE
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Size

_LIKELY, _CLEAR = 0.35, 0.7
_MIN_CLEAR_ANIMALS, _FLOCK = 0.2, 3
# A closer look finds more small animals. A third and yet larger pass needs a clear reason.
_SLACK = 1.15
_SEARCH_ZOOM = 2.5
_FAR_ZOOMS = (1 / 3, 1 / 7)
_FAR_LEAD, _SHARP = 2, 12
_MIN_CHANGE = 1.25
_MIN_PIXELS = 64 * 64


def input_size(picture: Size, pixels: float) -> Size:
    """About this area in about the picture's shape. Stretching a little spares any padding."""
    aspect = min(max(picture[0] / picture[1], 1 / 32), 32)
    width, height = math.sqrt(pixels * aspect), math.sqrt(pixels / aspect)
    return _whole_steps(width), _whole_steps(height)


def typical_size(cells: Floats) -> float | None:
    """The median animal's size in input pixels, or None where no animal shows clearly."""
    if _clear_animals(cells) < _MIN_CLEAR_ANIMALS:
        return None
    sizes = np.sort(cells[..., SIZE][cells[..., COVER] > _LIKELY])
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
    looks: list[Floats] = []

    def look(area: float) -> Floats:
        looks.append(run(input_size(picture, max(area, _MIN_PIXELS))))
        return looks[-1]

    cells = first = look(settings.first_pixels)
    if settings.min_cover:
        # Animals that are too near go unseen, while the specks around them pass for far ones.
        far = [look(settings.first_pixels * zoom**2) for zoom in _FAR_ZOOMS]
        surest = max(far, key=_sure_share)
        if _is_sure(surest, settings) and _sure_share(surest) > _FAR_LEAD * _sure_share(first):
            cells = surest
    if cells is first and typical_size(first) is None:  # Or too small to show.
        closer = look(settings.first_pixels * _SEARCH_ZOOM**2)
        cells = closer if typical_size(closer) else first
    for slack in (1, _SLACK):
        typical = typical_size(cells)
        if not (typical and (area := _better_area(cells, typical, settings, slack))):
            break
        cells = look(area)
    return cells if any(_is_sure(each, settings) for each in looks) else np.zeros_like(first)


def _is_sure(cells: Floats, settings: Settings) -> bool:
    """Whether there are animals at all: one that it is sure of, or several fairly clear ones."""
    return bool(cells[..., COVER].max() >= settings.min_cover) or _clear_animals(cells) >= _FLOCK


def _sure_share(cells: Floats) -> float:
    """About the share of the picture that surely shows animals."""
    return float((cells[..., COVER] ** _SHARP).mean())


def _clear_animals(cells: Floats) -> float:
    return float((STRIDE**2 / cells[..., SIZE][cells[..., COVER] > _CLEAR] ** 2).sum())


def _better_area(cells: Floats, typical: float, settings: Settings, slack: float) -> float | None:
    """The area that would show these animals at the model's size, unless this one will do."""
    assert settings.animal_size
    smallest, largest = settings.accepted_sizes or (0, math.inf)
    if smallest / slack <= typical <= largest:
        return None
    area = _area(cells)
    better = area * (settings.animal_size / typical) ** 2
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
