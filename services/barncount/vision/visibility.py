"""Tell a picture in which nothing can be seen from one that merely has no animals.

Brightness can't: a dim infrared frame is usable, and a dark one has a bright clock and a lamp.
So each patch of a grid is asked for detail that is coarser than noise and sharper than fog.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from barncount.vision.arrays import Flags, Floats
from barncount.vision.picture import Picture, reduction_for

_PATCHES, _PATCH = 12, 8
_MIN_DETAILED_SHARE = 0.28
_MIN_ANIMALS_IN_A_PART = 3
_BLACK, _DARK, _WHITE = 1, 50, 235

# In grey levels, and as ratios; docs/counting.md has how they were chosen.
_MIN_COARSE_DETAIL = 0.75
_MIN_SHARPNESS = 0.5
_MIN_CONTRAST = 0.007
_FOG_EDGES, _FOG_SLOPE = 0.33, 0.2
_ENOUGH_PIXELS = 480 * 270
_MIN_AREA_FOR_FOG = 400 * 250  # A smaller picture has soft edges anyway.


@dataclass(frozen=True)
class Visibility:
    detailed: Flags
    """Which patches show something."""
    brightness: float

    @classmethod
    def of(cls, picture: Picture) -> Self:
        area = math.prod(picture.size)
        pixels = picture.reduced(reduction_for(math.sqrt(_ENOUGH_PIXELS / area)))
        side = _PATCHES * _PATCH
        grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (4 * side, 4 * side))
        is_foggy = area >= _MIN_AREA_FOR_FOG and _foggy(grey)
        grey = cv2.resize(grey.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
        sharp, soft, softer = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (0.8, 1.6, 3.2))
        fine, coarse, light = (
            cv2.resize(np.abs(band), (_PATCHES, _PATCHES), interpolation=cv2.INTER_AREA)
            for band in (sharp - soft, soft - softer, grey)
        )
        least_fine = np.maximum(_MIN_SHARPNESS * coarse, _MIN_CONTRAST * light)
        detailed = (coarse > _MIN_COARSE_DETAIL) & (fine > least_fine) & (not is_foggy)
        return cls(detailed, float(np.median(light)))

    @property
    def fault(self) -> str | None:
        """Why the picture as a whole shows too little, if it does."""
        if self.detailed.mean() >= _MIN_DETAILED_SHARE:
            return None
        if self.brightness < _DARK:
            return "too dark: the lights are off or the lens is covered"
        if self.brightness > _WHITE:
            return "overexposed: the picture is white"
        return "no detail: the picture is flat or the lens is fogged"

    def shows_a_small_pen(self, points: Floats, animals: Floats) -> bool:
        """Whether the little detail that there is holds the animals, the rest being mask or floor.

        Darkness is no mask: it may hide more animals.
        """
        column, row = (points * _PATCHES).astype(int).clip(0, _PATCHES - 1).T
        in_detail = animals[self.detailed[row, column]].sum()
        enough = in_detail >= max(_MIN_ANIMALS_IN_A_PART, 0.8 * animals.sum())
        return bool(enough) and not _BLACK < self.brightness < _DARK


def _foggy(grey: "cv2.typing.MatLike") -> bool:
    """Thin fog leaves shapes in every patch, but no sharp edge anywhere, and it pales them."""
    clock = len(grey) * 7 // 48  # A camera draws its clock, sharply, at the top or bottom.
    fine = cv2.resize(grey[clock:-clock], None, fx=1 / 2, fy=1 / 2, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(fine, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    edges, shapes = (cv2.Laplacian(each, cv2.CV_32F).std() for each in (fine, coarse))
    dark, light = np.percentile(coarse, (2, 98))
    contrast = (light - dark) / (light + dark + 1)
    return bool(edges < shapes * (_FOG_EDGES - _FOG_SLOPE * contrast))
