"""Other coats for the pale animals that the labels hold: brown, black, spotted, painted, downy."""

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
    if not (found := _pale_animals(scene, size)):
        return
    alpha, before, around = found
    coat, light = choose_coat(rng), rng.uniform(1, np.clip(170 / around.mean(), 1, 2))
    if np.abs(before * coat - around * light).mean() < _MIN_CONTRAST:
        return
    tints = coat_tints(coat, len(alpha), size, rng)
    lit = scene.pixels * (light + alpha[..., None] * (tints - light))
    scene.pixels = lit.clip(0, 255).astype(np.uint8)


def choose_down(rng: Generator) -> Floats:
    """A young chick's colour, from yellow to cream."""
    down: Floats = rng.uniform(175, 240) * (1 - np.array([0, 0.1, 0.5]) * rng.uniform(0.2, 1))
    return down


def downy(pixels: Floats, before: Floats, down: Floats, size: float) -> Floats:
    """Feathers of the mean colour `before` become down, which keeps only a body's shading."""
    shading = cv2.GaussianBlur(pixels.mean(2, dtype=np.float32), (0, 0), 0.3 + size / 30)
    tinted: Floats = (shading[..., None] / (before.mean() + 1)) ** 0.6 * down
    return tinted.clip(0, 255)


def make_chicks(scene: Scene, down: Floats, size: float, rng: Generator) -> None:
    """Turn a real flock into young chicks, on fresh litter that is nearly as pale as they are."""
    if not (found := _pale_animals(scene, size)):
        return
    alpha, before, around = found
    litter = down.mean() * rng.uniform(0.6, 0.85) * (1 + np.array([0.2, 0, -0.2]) * rng.random())
    gamma = np.log(litter / 255) / np.log(around / 256)  # It takes the floor to that colour.
    floor = (255 * (scene.pixels / 255) ** gamma).astype(np.uint8)
    chicks = downy(scene.pixels, before, down, size).astype(np.uint8)
    scene.pixels = cv2.blendLinear(chicks, floor, alpha, 1 - alpha)


def _pale_animals(scene: Scene, size: float) -> tuple[Floats, Floats, Floats] | None:
    """A soft mask of the animals, their mean colour and the floor's, if they are the paler."""
    bodies, hearts = _ellipses(scene, 1.2), _ellipses(scene, 0.5)
    if not hearts.any() or bodies.mean() > 0.9:
        return None
    grey = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    pale, floor = np.median(grey[hearts > 0]), np.median(grey[bodies == 0])
    if not _MASKED < floor < pale - _MIN_PALENESS:
        return None
    paleness = (((grey - floor) / (pale - floor) - 0.3) / 0.3).clip(0, 1)
    # Shadows on a body are darkened with it, and so is its blurred rim.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(size / 30) * 2 + 1,) * 2)
    paleness = cv2.blur(cv2.morphologyEx(paleness, cv2.MORPH_CLOSE, disc) * 1.3, (3, 3)).clip(0, 1)
    colours = (scene.pixels[where].mean(0).clip(1) for where in (hearts > 0, bodies == 0))
    return (paleness * cv2.blur(bodies, (3, 3))).astype(np.float32), *colours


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
