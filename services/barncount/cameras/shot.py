"""A picture as a camera gave it."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from barncount.herd.times import Micros
from barncount.vision.arrays import Pixels

_CLOCK_MARGIN = 0.15
_CELLS = (64, 32)
# Grey levels. Encoding one picture again and again moves a cell by up to 5; sleeping pigs, by more.
_CODEC_NOISE = 5


@dataclass(frozen=True)
class Shot:
    captured_at: Micros
    image: bytes
    look: int | None = None
    """Equal for two shots in which nothing has moved. By default, their bytes must be equal."""


class Stillness:
    """Gives a camera's pictures the same look for as long as nothing in them moves."""

    def __init__(self) -> None:
        self._reference = np.zeros(_CELLS[::-1], np.uint8)

    def look(self, pixels: Pixels) -> int:
        # Without the top and bottom, where a clock may tick on over a frozen picture.
        margin = round(len(pixels) * _CLOCK_MARGIN)
        grey = cv2.cvtColor(pixels[margin : len(pixels) - margin], cv2.COLOR_RGB2GRAY)
        cells = cv2.resize(grey, _CELLS, interpolation=cv2.INTER_AREA)
        if cv2.absdiff(cells, self._reference).max() > _CODEC_NOISE:
            self._reference = cells
        return zlib.crc32(self._reference.tobytes())
