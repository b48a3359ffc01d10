"""Drawn pens, for the demo and the tests. They say nothing of accuracy on a farm."""

import cv2
import numpy as np

from barncount.vision.arrays import Floats, Pixels, Size

_COATS = {"pig": (232, 190, 180), "chicken": (238, 234, 222)}
_LENGTHS = {"pig": 110, "chicken": 34}
# Ellipses of (along, across, half length, half width), in body lengths.
_BODIES = {
    "pig": [
        (-0.08, 0, 0.38, 0.16),
        (-0.27, 0, 0.19, 0.17),
        (0.3, 0, 0.15, 0.11),
        (0.44, 0, 0.08, 0.045),
        (0.33, 0.13, 0.045, 0.07),
        (0.33, -0.13, 0.045, 0.07),
    ],
    "chicken": [(0, 0, 0.38, 0.3), (0.4, 0, 0.14, 0.1), (-0.36, 0, 0.16, 0.13)],
}


def draw_floor(size: Size = (640, 384), seed: int = 0) -> Pixels:
    rng = np.random.default_rng(seed)
    stains = cv2.resize(rng.normal(0, 9, (30, 50)), size, interpolation=cv2.INTER_CUBIC)
    pixels = (stains + rng.normal(0, 3, size[::-1]))[..., None] + (88, 80, 70)
    pixels[:, np.arange(size[0]) % 26 < 3] *= 0.55
    floor: Pixels = pixels.clip(0, 255).astype(np.uint8)
    return floor


def draw_pen(
    species: str = "pig",
    columns: int = 3,
    rows: int = 2,
    size: Size = (640, 384),
    seed: int = 0,
    length: int | None = None,
) -> tuple[Pixels, Floats]:
    """Pixels and boxes of animals that stand on a grid."""
    rng, length = np.random.default_rng(seed), length or _LENGTHS[species]
    bodies, boxes = np.zeros(size[::-1], np.uint8), []
    for row, column in np.ndindex(rows, columns):
        middle = (np.array([column, row]) + rng.uniform(0.45, 0.55, 2)) / (columns, rows) * size
        body = _silhouette(species, size, middle, length, rng.uniform(0, 360))
        x, y, width, height = cv2.boundingRect(body)
        boxes.append((x, y, x + width, y + height))
        bodies |= body
    depth = cv2.distanceTransform(bodies, cv2.DIST_L2, 5)
    coats = (0.6 + 0.4 * np.sqrt(depth / max(depth.max(), 1)))[..., None] * _COATS[species]
    shadows = cv2.blur(bodies.astype(float), (length // 4, length // 4))
    floor = draw_floor(size, seed) * (1 - 0.6 * shadows[..., None])
    pixels = np.where(bodies[..., None], coats, floor).astype(np.uint8)
    return cv2.GaussianBlur(pixels, (3, 3), 0), np.array(boxes, float)


def _silhouette(species: str, size: Size, middle: Floats, length: int, angle: float) -> Pixels:
    mask = np.zeros(size[::-1], np.uint8)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    for along, across, *halves in np.array(_BODIES[species]) * length:
        centre = middle + np.array([along * cos - across * sin, along * sin + across * cos])
        cv2.ellipse(mask, (centre.tolist(), [2 * half for half in halves], angle), 1, -1)
    return mask
