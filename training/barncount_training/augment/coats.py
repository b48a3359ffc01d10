"""Other coats for the pale animals that the labels hold: brown, black, spotted and painted."""

import cv2
import numpy as np
from numpy.random import Generator

from barncount.vision.arrays import Floats
from barncount.vision.boxes import centres, sizes
from barncount_training.augment.scene import Scene

_BROWN, _BLACK = (0.72, 0.42, 0.24), (0.26, 0.25, 0.26)
_PAINTS = ((200, 30, 40), (40, 70, 200), (30, 150, 90), (130, 40, 160), (40, 35, 30), (25, 30, 70))
_MASKED, _MIN_PALENESS, _MIN_CONTRAST = 30, 25, 22


def choose_coat(rng: Generator) -> Floats:
    """Factors on red, green and blue."""
    return np.multiply(_BROWN if rng.random() < 0.55 else _BLACK, rng.uniform(0.6, 1.25))


def coat_tints(coat: Floats, side: int, animal_size: float, rng: Generator) -> Floats:
    """Those factors for each pixel of a square: all over it, or in blotches."""
    knots = rng.random((max(2, int(4 * side / animal_size)),) * 2, np.float32)
    blotches = cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    cover = ((blotches - rng.choice([-1, 0.5], p=[0.85, 0.15])) * 10).clip(0, 1)
    tints: Floats = 1 + cover[..., None] * (coat - 1).astype(np.float32)
    return tints


def recolour_animals(scene: Scene, size: float, rng: Generator) -> None:
    """Darken what is paler than the floor within the boxes, which keeps a real herd's layout."""
    bodies, hearts = _ellipses(scene, 1.2), _ellipses(scene, 0.5)
    if not hearts.any() or bodies.mean() > 0.9:
        return
    grey = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    pale, floor = np.median(grey[hearts > 0]), np.median(grey[bodies == 0])
    coat, light = choose_coat(rng), rng.uniform(1, np.clip(170 / (floor + 1), 1, 2))
    before, around = scene.pixels[hearts > 0].mean(0), scene.pixels[bodies == 0].mean(0)
    contrast = np.abs(before * coat - around * light).mean()
    if not _MASKED < floor < pale - _MIN_PALENESS or contrast < _MIN_CONTRAST:
        return
    paleness = (((grey - floor) / (pale - floor) - 0.3) / 0.3).clip(0, 1)
    # Shadows on a body are darkened with it, and so is its blurred rim.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(size / 30) * 2 + 1,) * 2)
    paleness = cv2.blur(cv2.morphologyEx(paleness, cv2.MORPH_CLOSE, disc) * 1.3, (3, 3)).clip(0, 1)
    alpha = (paleness * cv2.blur(bodies, (3, 3)))[..., None]
    tints = coat_tints(coat, len(grey), size, rng)
    scene.pixels = (scene.pixels * (light + alpha * (tints - light))).clip(0, 255).astype(np.uint8)


def paint_animals(scene: Scene, size: float, rng: Generator) -> None:
    """The sprayed scribbles, or the bands across the back, by which farms tell animals apart."""
    painted, has_bands = scene.pixels.copy(), rng.random() < 0.55
    grey = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2GRAY)
    boxes = scene.boxes
    for box, middle, own_size in zip(boxes, centres(boxes), sizes(boxes), strict=True):
        x1, y1, x2, y2 = box[:4].astype(int)
        if rng.random() < 0.3 or min(x2 - x1, y2 - y1) < 8:
            continue
        colour = _PAINTS[rng.integers(len(_PAINTS))]
        width = max(1, int(min(size, own_size) * rng.uniform(0.03, 0.12)))
        if has_bands:
            along = _body_axis(grey[y1:y2, x1:x2]) * own_size
            across = np.outer([-1, 1], along[::-1] * (1, -1)) * rng.uniform(0.14, 0.24)
            places = rng.choice([-0.32, -0.16, 0, 0.16, 0.32], rng.integers(1, 5), replace=False)
            strokes = [middle + place * along + across for place in places]
        else:
            strokes = [middle + rng.normal(0, own_size / 9, (rng.integers(2, 5), 2))]
        strokes = [stroke.astype(np.int32) for stroke in strokes]
        cv2.polylines(painted, strokes, False, colour, width, cv2.LINE_AA)
    strength = rng.uniform(0.4, 0.95)
    scene.pixels = cv2.addWeighted(painted, strength, scene.pixels, 1 - strength, 0)


def _body_axis(grey: Floats) -> Floats:
    """The direction in which the paler half of a box is longest."""
    moments = cv2.moments((grey >= np.median(grey)).astype(np.uint8))
    angle = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    return np.array([np.cos(angle), np.sin(angle)])


def _ellipses(scene: Scene, scale: float) -> Floats:
    boxes, mask = scene.boxes, np.zeros(scene.known.shape, np.float32)
    for middle, sides in zip(centres(boxes), (boxes[:, 2:4] - boxes[:, :2]) * scale, strict=True):
        cv2.ellipse(mask, (middle.tolist(), sides.tolist(), 0), (1,), -1)
    return mask
