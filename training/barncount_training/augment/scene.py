"""A training crop while it is being put together."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.random import Generator

from barncount.vision.arrays import Floats, Pixels
from barncount.vision.boxes import areas


@dataclass
class Scene:
    pixels: Pixels
    boxes: Floats
    """x1, y1, x2, y2, and the share of the animal that is in view."""
    known: Pixels
    """A mask, 0 where an unlabelled animal may be."""
    occluded: list[tuple[int, int, int, int]] = field(default_factory=list)
    """The boxes for DFCCNet's occlusion term."""
    gap: float = 0
    """For DFCCNet's target: the whole picture's `mean_gap`, in this crop's pixels."""

    @classmethod
    def blank(cls, side: int, grey: int) -> Self:
        pixels = np.full((side, side, 3), grey, np.uint8)
        return cls(pixels, np.zeros((0, 5), np.float32), np.ones((side, side), np.uint8))

    def add_boxes(self, boxes: Floats, window: tuple[int, int, int, int]) -> None:
        """Add what `window` shows of each box."""
        clipped = boxes.clip(window[:2] * 2, window[2:] * 2)
        in_view = areas(clipped) / np.maximum(areas(boxes), 1e-6)
        rows = np.column_stack([clipped, in_view])[in_view > 0.02]
        self.boxes = np.concatenate([self.boxes, rows], dtype=np.float32)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
