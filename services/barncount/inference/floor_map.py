"""Draw where the birds were over a time, as a heat map on one of the camera's pictures."""

import cv2
import numpy as np

from barncount.inference.overlay import draw_label, readable
from barncount.vision.arrays import Floats, Pixels
from barncount.vision.floor_grid import Floor
from barncount.vision.picture import Picture

_SMOOTHING = 0.8
_TOPS = (0.5, 1, 2, 3, 4, 6, 8, 10, 15, 20, 30, 40, 60, 80, 100, 150, 200, 400)
_WHITE = (255, 255, 255)


def draw_floor_map(picture: Picture, birds: Floats, floor: Floor, caption: str) -> Pixels:
    """In birds per m² with a rectangle. Without one, in multiples of the view's mean."""
    smooth, area = (cv2.GaussianBlur(each, (0, 0), _SMOOTHING) for each in (birds, floor.cells))
    density = smooth / area.clip(1e-9)
    if not floor.rectangle:
        density *= floor.cells.sum() / max(birds.sum(), 1)
    densest = density.max(where=floor.cells > 0, initial=0)
    top = next((top for top in _TOPS if top >= 0.9 * densest), _TOPS[-1])

    canvas = readable(picture)
    height, width = canvas.shape[:2]
    levels = cv2.resize((density / top).clip(0, 1), (width, height), interpolation=cv2.INTER_CUBIC)
    grey = cv2.cvtColor(cv2.cvtColor(canvas, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    inside = cv2.resize(floor.mask((270, 480)).astype(np.float32), (width, height))
    canvas = cv2.blendLinear(_colours(levels), grey, 0.55 * inside, 1 - 0.55 * inside)

    unit = max(width, height) // 480
    key = np.vstack([_colours(np.linspace(0, 1, width)[None])] * 8 * unit)
    title, legend = np.zeros((2, 26 * unit, width, 3), np.uint8)
    for plate, x, text in (
        (title, 0, caption),
        (legend, 0, "0"),
        (legend, width / 2, "birds per m²" if floor.rectangle else "times the view's mean"),
        (legend, width, f"{top:g}"),
    ):
        draw_label(plate, text, np.array([x, 13 * unit]), 16 * unit, _WHITE)
    return np.concatenate([title, canvas, key, legend])


def _colours(levels: Floats) -> Pixels:
    steps = (levels.clip(0, 1) * 255).astype(np.uint8)
    colours: Pixels = cv2.applyColorMap(steps, cv2.COLORMAP_TURBO)
    return cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)
