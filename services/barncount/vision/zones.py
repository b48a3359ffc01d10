"""Named polygons, and how a count is shared among them. No animal is in two zones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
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
    cut_outs: Sequence["Zone"] = field(default=(), repr=False)
    """The zones that take the animals where they overlap this one. `kept_apart` sets them."""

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
        inside = _within(self.corners, points)
        for other in self.cut_outs:
            inside[inside] = ~_within(other.corners, points[inside])
        return inside


def kept_apart(zones: Sequence[Zone]) -> list[Zone]:
    """Where zones overlap, the smaller has the animals, so that a pen can lie inside another.

    Of two that are as large, the one further left has them. Names and order don't matter.
    """
    ranked = sorted(zones, key=lambda zone: (round(area_of(zone.corners), 9), sorted(zone.corners)))
    return [
        replace(zone, cut_outs=[z for z in ranked[: ranked.index(zone)] if _may_overlap(z, zone)])
        for zone in zones
    ]


def overlaps(zones: Sequence[Zone]) -> Iterator[tuple[Zone, Zone]]:
    """Each zone that loses over a hundredth of its area, with the zone that takes it."""
    for zone in kept_apart(zones):
        if zone.cut_outs:
            low, high = np.min(zone.corners, axis=0), np.max(zone.corners, axis=0)
            samples = low + (high - low) * np.random.default_rng(0).random((2000, 2))
            own = samples[_within(zone.corners, samples)]
            yield from (
                (zone, other)
                for other in zone.cut_outs
                if other.contains(own).sum() > len(own) / 100
            )


def count_by_zone(zones: Sequence[Zone], points: Floats, animals: Floats) -> dict[str, int]:
    """Whole animals in zones that are `kept_apart`. Each point holds some amount of an animal."""
    if not zones:
        return {}
    inside = [animals[zone.contains(points)].sum(dtype=float) for zone in zones]
    exact = np.array([*inside, max(0, animals.sum(dtype=float) - sum(inside))])
    # Rounding by largest remainder keeps the total, with the animals outside every zone.
    whole = np.floor(exact)
    whole[
        np.argsort(whole - exact, kind="stable")[: max(0, round(animals.sum()) - int(whole.sum()))]
    ] += 1
    return {zone.name: int(count) for zone, count in zip(zones, whole[:-1], strict=True)}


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


def _within(corners: Sequence[Point], points: Floats) -> Flags:
    x, y = points.T
    inside = np.zeros(len(points), bool)
    for edge in _edges(corners) if len(points) else ():
        # Top end first, so that two zones do the same arithmetic on a shared edge.
        (x1, y1), (x2, y2) = sorted(edge, key=lambda corner: corner[1])
        inside ^= (y1 <= y) & (y < y2) & ((x - x1) * (y2 - y1) < (x2 - x1) * (y - y1))
    return inside


def _may_overlap(one: Zone, other: Zone) -> bool:
    """Whether the rectangles round them do."""
    axes = zip(zip(*one.corners, strict=True), zip(*other.corners, strict=True), strict=True)
    return all(min(a) < max(b) and min(b) < max(a) for a, b in axes)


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
