"""How alike two pictures are, how sharp one is, and a varied choice among many."""

import cv2
import numpy as np

from barncount.vision.arrays import Floats
from barncount.vision.picture import Picture

TWINS = 0.1
"""The distance below which two pictures show the same animals in the same places."""
_SIDE = 32


def likeness(picture: Picture) -> Floats:
    """A unit vector that ignores size, compression, brightness and contrast."""
    grey = _grey(picture, 4 * _SIDE)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).ravel()
    small -= small.mean()
    unit: Floats = small / max(np.linalg.norm(small), np.float32(1e-3))
    return unit


def distances(first: Floats, second: Floats) -> Floats:
    """From each likeness of `first` (rows) to each of `second` (columns)."""
    apart: Floats = np.sqrt((2 - 2 * first @ second.T).clip(min=0))
    return apart


def sharpness(picture: Picture) -> float:
    """Fine detail over coarse, so that dim light is not taken for blur."""
    grey = _grey(picture, 512)
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 4))
    return float(np.abs(grey - fine).mean() / (np.abs(grey - coarse).mean() + 1e-3))


def most_varied(likenesses: Floats, worth: Floats, limit: int) -> list[int]:
    """Take in turn the picture that is worth most and least like those taken, but never a twin."""
    nearest = np.full(len(likenesses), 2.0)
    chosen: list[int] = []
    while len(chosen) < limit and (nearest >= TWINS).any():
        chosen.append(int(np.where(nearest >= TWINS, nearest * worth, -1).argmax()))
        nearest = np.minimum(nearest, distances(likenesses, likenesses[chosen[-1:]])[:, 0])
        nearest[chosen[-1]] = 0
    return chosen


def _grey(picture: Picture, side: int) -> Floats:
    return cv2.cvtColor(picture.resized((side, side)), cv2.COLOR_RGB2GRAY).astype(np.float32)
