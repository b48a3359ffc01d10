"""Real frames with their birds piled up or cleared away, as no such footage is to be had."""

import cv2
import numpy as np

from barncount.inference.marks import Density


def piled(pixels, density, middle, birds, seed=0):
    """`middle` is in fractions of the picture. The birds nearest to it are copied there."""
    size = pixels.shape[1::-1]
    boxes, spot = Density(density).boxes(size), np.multiply(middle, size)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    nearest = np.argsort(np.linalg.norm(centres - spot, axis=1))[:20]
    side = round(1.2 * np.median(boxes[nearest, 2] - boxes[nearest, 0]))
    disc = np.hypot(*np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j])
    alpha, pile = ((1 - disc) / 0.25).clip(0, 1)[..., None], pixels.astype(float)
    draw = np.random.default_rng(seed)
    for n in reversed(range(birds)):  # A sunflower's spiral, in which each bird overlaps the next.
        turn = n * 2.4 + seed
        place = spot + 0.38 * side * np.sqrt(n + 0.5) * np.array([np.cos(turn), np.sin(turn)])
        x, y = (place - side / 2).clip(0, np.subtract(size, side)).astype(int)
        bird = cv2.getRectSubPix(pixels, (side, side), centres[draw.choice(nearest)].tolist())
        under = pile[y : y + side, x : x + side]
        under += alpha * (np.rot90(bird, draw.integers(4)) - under)
    return pile.astype(np.uint8)


def cleared(pixels):
    """Its left half is painted over in the litter's colour."""
    bare = pixels.copy()
    bare[:, : bare.shape[1] // 2] = np.median(pixels, axis=(0, 1))
    return bare


def held_still(pixels, seed):
    """With a sensor's noise."""
    noise = np.random.default_rng(seed).normal(0, 3, pixels.shape)
    return (pixels + noise).clip(0, 255).astype(np.uint8)
