"""A picture as a camera gave it."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from barncount.domain.times import Micros
from barncount.vision.arrays import Pixels
from barncount.vision.picture import Picture, reduction_for

Limit: TypeAlias = Callable[[], int | None]
"""The most pixels that a shot should have at present."""

_CLOCK_MARGIN = 0.15
_CELLS = (64, 32)
# Grey levels. Encoding one picture again and again moves a cell by up to 5; sleeping pigs, by more.
_CODEC_NOISE = 5


@dataclass(frozen=True)
class Shot:
    captured_at: Micros
    image: bytes
    fingerprint: int | None = None
    """Equal for two shots in which nothing has moved. Without one, their bytes are compared."""
    backfill: bool = False


def reduced_to(picture: Picture, pixels: int | None) -> Pixels:
    """No larger than that area, in square pixels."""
    scale = min(1, math.sqrt(pixels / math.prod(picture.true_size))) if pixels else 1
    width, height = (max(1, round(side * scale)) for side in picture.true_size)
    reduction = reduction_for(max(width / picture.size[0], height / picture.size[1]))
    return cv2.resize(picture.reduced(reduction), (width, height), interpolation=cv2.INTER_AREA)


class Stillness:
    """Gives a camera's pictures the same fingerprint for as long as nothing in them moves."""

    def __init__(self) -> None:
        self._reference = np.zeros(_CELLS[::-1], np.uint8)

    def fingerprint(self, pixels: Pixels) -> int:
        # Without the top and bottom, where a clock may tick on over a frozen picture.
        margin = round(len(pixels) * _CLOCK_MARGIN)
        grey = cv2.cvtColor(pixels[margin : len(pixels) - margin], cv2.COLOR_RGB2GRAY)
        cells = cv2.resize(grey, _CELLS, interpolation=cv2.INTER_AREA)
        if cv2.absdiff(cells, self._reference).max() > _CODEC_NOISE:
            self._reference = cells
        return zlib.crc32(self._reference.tobytes())
