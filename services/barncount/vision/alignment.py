"""How a camera's picture lies on an earlier one. docs/trust.md has what it notices.

Pictures are compared by the directions of their edges. Those of walls, bars and feeders stay when
the light turns to infrared, while those of the animals agree only by chance.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from barncount.vision.arrays import Floats, Pixels, Size
from barncount.vision.picture import Picture

_WIDTH, _TILE = 256, 32
_REACH = 14
"""How far each tile is searched for, in pixels: 5.5% of the width."""
_STEPS = np.arange(-8, 9) * 0.012
"""The turns in radians, and the changes of zoom, that are tried."""
_CLOCK = 0.1
"""The share at the top and at the bottom in which a camera draws its clock, which never moves."""
_FAINT = 6.0
_NEIGHBOURS = 1.5
"""Neighbouring pixels agree together, which widens chance agreement by this much."""
# Clarities. The more placings are tried, the better the best of them fits by chance.
_CLEAR_IN_PLACE, _CLEAR_ELSEWHERE = 4, 8
_LEAD = 1.3
_MIN_COLOUR = 2.0
_MIN_MATCHES, _MIN_SPAN = 12, 0.05
_MIN_SIDE, _LOST = 0.12, 0.2
"""A side needs this share of the edges. It is lost below this share of what the rest keeps."""
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


@dataclass(frozen=True, eq=False)
class Motion:
    matrix: Floats
    """3 by 3. It takes a point of the earlier picture to the later one, both in fractions."""
    distance: float
    """How far the corners went on average, as a share of the width."""

    @classmethod
    def in_pixels(cls, affine: Floats, size: Size) -> Self:
        to_pixels = np.diag([*size, 1.0])
        matrix = np.linalg.inv(to_pixels) @ np.vstack([affine, [0, 0, 1]]) @ to_pixels
        gone = (carry(_CORNERS, matrix) - _CORNERS) * size
        return cls(matrix, float(np.linalg.norm(gone, axis=1).mean() / size[0]))


class Fit(NamedTuple):
    motion: Motion
    clarity: float
    """How far the agreement is above chance, in standard deviations."""


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A picture in small."""

    grey: Pixels
    in_colour: bool

    @classmethod
    def of(cls, picture: Picture) -> Self:
        width, height = picture.true_size
        size = _WIDTH, int(np.clip(round(_WIDTH * height / width / 8) * 8, 96, 2 * _WIDTH))
        # Half as large again is what judging its visibility has decoded already.
        pixels = picture.resized((size[0] * 3 // 2, size[1] * 3 // 2))
        red, green, blue = cv2.split(pixels[::8, ::8].astype(np.float32))
        # By its spread, as an infrared picture may have an even tint.
        colour = max((red - green).std(), (blue - green).std())
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        return cls(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), bool(colour > _MIN_COLOUR))

    @classmethod
    def unpack(cls, packed: bytes, in_colour: bool) -> Self:
        grey = cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_GRAYSCALE)
        return cls(np.asarray(grey), in_colour)

    def pack(self) -> bytes:
        return cv2.imencode(".jpg", self.grey, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

    @property
    def size(self) -> Size:
        return self.grey.shape[1], self.grey.shape[0]

    def moved_back(self, motion: Motion) -> Self:
        """As it would be had the camera not made that motion."""
        to_pixels = np.diag([*self.size, 1.0])
        matrix = to_pixels @ motion.matrix @ np.linalg.inv(to_pixels)
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        grey = cv2.warpAffine(self.grey, matrix[:2], self.size, flags=flags)
        return type(self)(grey, self.in_colour)


def carry(points: Floats, matrix: Floats) -> Floats:
    carried: Floats = np.asarray(points) @ matrix[:2, :2].T + matrix[:2, 2]
    return carried


def fit_edges(before: Glimpse, after: Glimpse) -> Fit | None:
    """It finds any shift, and a turn or a zoom of up to 5% of the width at the corners."""
    old, new = _edges(before.grey), _edges(cv2.resize(after.grey, before.size))
    chance = _NEIGHBOURS * float(np.sqrt(np.vdot(old * old, new * new))) + 1e-6
    spectrum = cv2.mulSpectrums(cv2.dft(new), cv2.dft(old), 0, conjB=True)
    by_shift = cv2.idft(spectrum, flags=cv2.DFT_SCALE)[..., 0]
    sides = np.array(before.size)
    shift = (_peak(by_shift) + sides // 2) % sides - sides // 2
    in_place = float(by_shift[0, 0]), np.eye(2, 3)
    shifted = float(by_shift.max()), np.column_stack([np.eye(2), shift])
    agreement, affine = max(shifted, _best_turn(old, new), key=lambda each: each[0])
    # Slats and feeders repeat, so a picture that has moved may also fit where it was.
    if agreement < max(_CLEAR_ELSEWHERE * chance, _LEAD * in_place[0]):
        agreement, affine = in_place
    if agreement < _CLEAR_IN_PLACE * chance:
        return None
    return Fit(Motion.in_pixels(affine, before.size), agreement / chance)


def fit_points(before: Glimpse, after: Glimpse) -> Motion | None:
    """It finds any turn and zoom too. It takes longer, and needs a similar light."""
    old, old_traits = _points(before.grey)
    new, new_traits = _points(cv2.resize(after.grey, before.size))
    if min(len(old), len(new)) < _MIN_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(old_traits, new_traits, 2)
    found = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(found) < _MIN_MATCHES:
        return None
    starts, ends = old[[m.queryIdx for m in found]], new[[m.trainIdx for m in found]]
    affine, fits = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=2)
    if (fitting := fits.ravel() > 0).sum() < _MIN_MATCHES:
        return None
    spans = (cv2.contourArea(cv2.convexHull(each[fitting])) for each in (starts, ends))
    if min(spans) < _MIN_SPAN * before.grey.size:  # One animal that walked would do for that.
        return None
    return Motion.in_pixels(affine, before.size)


def has_lost_a_side(before: Glimpse, after: Glimpse, motion: Motion) -> bool:
    """Whether the edges are gone from a third of the picture along one side, and not elsewhere."""
    old = _edges(before.grey)
    new = _edges(cv2.resize(after.moved_back(motion).grey, before.size))
    kept, had = (old * new).sum(axis=2), (old * old).sum(axis=2)
    y, x = np.divide(had.shape, 3).astype(int)
    for side in (np.s_[:y], np.s_[-y:], np.s_[:, :x], np.s_[:, -x:]):
        own_kept, own_had = kept[side].sum(), had[side].sum()
        elsewhere = (kept.sum() - own_kept) / (had.sum() - own_had + 1e-6)
        if own_had > _MIN_SIDE * had.sum() and own_kept < _LOST * elsewhere * own_had:
            return True
    return False


def _scenery(grey: Pixels) -> Pixels:
    """1 except at the clock, and on and beside a privacy mask, which stay as the camera moves."""
    kernel = np.ones((9, 9), np.uint8)
    flat = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, kernel) == 0).astype(np.uint8)
    scenery: Pixels = 1 - cv2.dilate(flat, np.ones((21, 21), np.uint8))
    clock = round(_CLOCK * len(grey))
    scenery[:clock] = scenery[-clock:] = 0
    return scenery


def _edges(grey: Pixels) -> Floats:
    """Each edge's direction, doubled, so that light on dark equals dark on light."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7)
    x, y = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    scenery = _scenery(grey)
    weight = scenery / (x * x + y * y + _FAINT**2)
    edges = cv2.merge([(x * x - y * y) * weight, 2 * x * y * weight])
    # Without its surroundings' direction, which two slatted floors share wherever they lie.
    local: Floats = (edges - cv2.blur(edges, (9, 9))) * scenery[..., None]
    return local


def _best_turn(old: Floats, new: Floats) -> tuple[float, Floats]:
    """The agreement and the matrix. A slight turn or zoom is a shift of each tile."""
    centres, tiles = _agreement_by_tile(old, new)
    side = 2 * _REACH + 1
    windows = sliding_window_view(np.array(tiles), (side, side), axis=(1, 2))

    @cache
    def by_shift(turn: float, zoom: float) -> Floats:
        offsets = (centres @ np.array([[zoom, turn], [-turn, zoom]])).round().astype(int)
        x, y = np.minimum(np.maximum(offsets + _REACH, 0), side - 1).T
        total: Floats = windows[np.arange(len(tiles)), y, x].sum(axis=0)
        return total

    turn = max(_STEPS, key=lambda each: by_shift(each, 0).max())
    zoom = max(_STEPS, key=lambda each: by_shift(0, each).max())
    turn, zoom = max(product((0, turn), (0, zoom)), key=lambda each: by_shift(*each).max())
    linear, middle = np.array([[1 + zoom, -turn], [turn, 1 + zoom]]), np.divide(old.shape[1::-1], 2)
    shift = middle - linear @ middle + _peak(by_shift(turn, zoom)) - _REACH
    return float(by_shift(turn, zoom).max()), np.column_stack([linear, shift])


def _agreement_by_tile(old: Floats, new: Floats) -> tuple[Floats, list[Floats]]:
    """Each tile's centre from the picture's middle, and its agreement at each shift."""
    height, width = old.shape[:2]
    rows = range(height % _TILE // 2, height - _TILE + 1, _TILE)
    corners, padded, tiles = list(product(range(0, width, _TILE), rows)), _padded(new), []
    for x, y in corners:
        around = padded[y : y + _TILE + 2 * _REACH, x : x + _TILE + 2 * _REACH]
        tile = old[y : y + _TILE, x : x + _TILE]
        tiles.append(_padded(cv2.matchTemplate(around, tile, cv2.TM_CCORR)))
    return np.array(corners) + (_TILE - np.array([width, height])) / 2, tiles


def _padded(values: Floats) -> Floats:
    return cv2.copyMakeBorder(values, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_CONSTANT)


def _peak(values: Floats) -> Floats:
    return np.array(np.unravel_index(values.argmax(), values.shape))[::-1]


def _points(grey: Pixels) -> tuple[Floats, Floats]:
    even = cv2.createCLAHE(3, (4, 4)).apply(grey)
    points, traits = cv2.SIFT.create(800).detectAndCompute(even, _scenery(grey))
    return np.array([point.pt for point in points], np.float32), traits
