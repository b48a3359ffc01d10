"""Pixels that aren't square. An aspect is a pixel's width divided by its height."""

from barncount.vision.arrays import Size

# Recorders save space by keeping half of the columns (1080N, or "Lite") or half of the rows (2CIF).
_HALF_WIDTH = (
    *((320, 360), (640, 720), (944, 1080), (960, 1080), (960, 1088)),
    *((1280, 1440), (1280, 1944), (1296, 1944), (1920, 2160)),
)
_BY_SIZE = dict.fromkeys(_HALF_WIDTH, 2.0) | dict.fromkeys(((704, 240), (704, 288)), 0.5)
_NEARLY_SQUARE, _MOST = 0.02, 4


def pixel_aspect(size: Size, stated: float | None) -> float:
    """What the file states, if that is plausible, or else what recorders mean by this size."""
    if stated and 1 / _MOST <= stated <= _MOST:
        return 1 if abs(stated - 1) < _NEARLY_SQUARE else stated
    return _BY_SIZE.get(size, 1)


def stretched(size: Size, aspect: float) -> Size:
    """The size in square pixels. It only grows, so that no detail is lost."""
    return round(size[0] * max(1, aspect)), round(size[1] / min(1, aspect))
