"""Named polygons, and how a count is shared among them. Zones that tile a picture sum to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from barncount.common.errors import ZoneError
from barncount.vision.arrays import Flags, Floats

MAX_CORNERS = 200
Point = tuple[float, float]


@dataclass(frozen=True)
class Zone:
    """Corners are (x, y) fractions of the upright picture's width and height."""

    name: str
    corners: Sequence[Point]

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ZoneError("a zone needs a name")
        if fault := _fault(self.corners):
            raise ZoneError(f"zone '{self.name}' {fault}")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read NAME=x,y,x,y,x,y..."""
        name, equals, listing = text.rpartition("=")
        if not equals:
            raise ZoneError(f"zone '{text}' is not of the form NAME=x,y,x,y,x,y")
        try:
            numbers = [float(number) for number in listing.split(",")]
        except ValueError as error:
            raise ZoneError(f"zone '{name}' needs numbers between its commas: {error}") from None
        if len(numbers) % 2:
            raise ZoneError(f"zone '{name}' has {len(numbers)} numbers; each corner needs x and y")
        return cls(name.strip(), tuple(zip(numbers[::2], numbers[1::2], strict=True)))

    def contains(self, points: Floats) -> Flags:
        """A point on an edge that two zones share is in exactly one of them."""
        x, y = points.T
        inside = np.zeros(len(points), bool)
        for edge in _edges(self.corners):
            # Top end first, so that both zones do the same arithmetic on a shared edge.
            (x1, y1), (x2, y2) = sorted(edge, key=lambda corner: corner[1])
            inside ^= (y1 <= y) & (y < y2) & ((x - x1) * (y2 - y1) < (x2 - x1) * (y - y1))
        return inside


def count_by_zone(zones: Sequence[Zone], points: Floats, animals: Floats) -> dict[str, int]:
    """Whole animals in each zone, where each point holds some amount of an animal."""
    if not zones:
        return {}
    membership = np.array([zone.contains(points) for zone in zones])
    # The zones cut the picture into pieces. Rounding those by largest remainder keeps the total.
    piece = np.zeros(len(points), np.intp)
    for inside in membership:
        _, first, piece = np.unique(2 * piece + inside, return_index=True, return_inverse=True)
    exact = np.bincount(piece, animals)
    whole = np.floor(exact)
    whole[np.argsort(whole - exact, kind="stable")[: round(animals.sum() - whole.sum())]] += 1
    return {
        zone.name: int(whole[inside[first]].sum())
        for zone, inside in zip(zones, membership, strict=True)
    }


def area_of(corners: Sequence[Point]) -> float:
    return abs(sum(_turn(corners[0], a, b) for a, b in _edges(corners))) / 2


def clipped(corners: Sequence[Point]) -> list[Point]:
    """The part of a polygon that is inside the picture, cut off at each of its sides in turn."""
    for axis, side, inwards in ((0, 0, 1), (0, 1, -1), (1, 0, 1), (1, 1, -1)):
        kept = []
        for a, b in _edges(corners):
            depth, next_depth = ((corner[axis] - side) * inwards for corner in (a, b))
            kept += [a] if depth >= 0 else []
            if depth * next_depth < 0:
                along = a[1 - axis] + (b[1 - axis] - a[1 - axis]) * depth / (depth - next_depth)
                kept.append((along, side) if axis else (side, along))
        corners = kept
    return list(corners)


def _edges(corners: Sequence[Point]) -> list[tuple[Point, Point]]:
    return list(zip(corners, [*corners[1:], *corners[:1]], strict=True))


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _fault(corners: Sequence[Point]) -> str | None:
    if not 3 <= len(corners) <= MAX_CORNERS:
        return f"needs 3 to {MAX_CORNERS} corners, not {len(corners)}"
    for x, y in corners:
        if not (0 <= x <= 1 and 0 <= y <= 1):
            return f"has the corner {x:g},{y:g}; use fractions of the picture, from 0 to 1"
    edges = _edges(corners)
    for (a, b), (c, d) in combinations(edges, 2):
        if _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0:
            return "crosses itself; list its corners in order around it"
    if area_of(corners) < 5e-10:
        return "has no area"
    return None
