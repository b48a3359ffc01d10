"""From a picture to the floor, by way of a rectangle on the floor whose sides are known.

It takes the floor to be flat, and the lens to keep straight lines straight.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from barncount.vision.arrays import Floats
from barncount.vision.zones import Point, area_of

WHOLE_PICTURE = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))
_SIDES_M = (0.1, 300)
_SMALLEST = 0.02
"""The share of the picture below which a finger's slip would change the area too much."""
_SLIP = 0.01
"""How far a tap is usually off, as a share of the picture: three pixels on a phone."""
_MAX_DEPTH = 6
"""How many times as far as its nearest floor a view may reach. Birds there are specks."""


class Rectangle(NamedTuple):
    """Its corners are fractions of the picture, in order around it."""

    corners: tuple[Point, ...]
    width_m: float
    length_m: float

    @property
    def fault(self) -> str | None:
        if len(self.corners) != 4:
            return f"needs 4 corners, not {len(self.corners)}"
        # A camera that has turned may have left a corner outside its picture.
        if not all(-1 <= share <= 2 for corner in self.corners for share in corner):
            return "needs its corners as fractions of the picture, from 0 to 1"
        if not all(_SIDES_M[0] <= side <= _SIDES_M[1] for side in (self.width_m, self.length_m)):
            return "needs sides from {} to {} metres".format(*_SIDES_M)
        x, y = (np.roll(self.corners, -1, axis=0) - self.corners).T
        turns = x * np.roll(y, -1) - y * np.roll(x, -1)
        if not ((turns > 1e-6).all() or (turns < -1e-6).all()):
            return "needs its corners in order around it, with no three in a line"
        if area_of(self.corners) < _SMALLEST:
            return "is too small in the picture to measure by; choose a larger one"
        return None

    def area_m2(self, zone: Sequence[Point]) -> float | None:
        """The floor inside a zone. None where the zone reaches too near the horizon."""
        x, y, nearness = self._to_floor(np.array(zone or WHOLE_PICTURE))
        if nearness.min() * _MAX_DEPTH < nearness.max() or nearness.min() <= 0:
            return None
        return float(area_of(list(zip(x / nearness, y / nearness, strict=True))))

    def error(self, zone: Sequence[Point]) -> float:
        """By what share the taps' slips may change that area, as a standard deviation."""
        area, slips = self.area_m2(zone), _SLIP * np.eye(8).reshape(8, 4, 2)
        slipped = (self._replace(corners=self.corners + slip).area_m2(zone) for slip in slips)
        return math.hypot(*(each / area - 1 if each and area else 1 for each in slipped))

    def scale_at(self, points: Floats) -> Floats:
        """The m² that the picture would show, if all of it were at each point's distance."""
        nearness = self._to_floor(points)[2].clip(1e-6)
        scales: Floats = abs(np.linalg.det(self._homography())) / nearness**3
        return scales

    def _to_floor(self, points: Floats) -> Floats:
        """Rows of x, y and a divisor that falls to 0 at the horizon."""
        rows: Floats = self._homography() @ np.vstack([points.T, np.ones(len(points))])
        return rows

    def _homography(self) -> Floats:
        floor = np.multiply(WHOLE_PICTURE, (self.width_m, self.length_m))
        homography: Floats = _from_basis(floor) @ np.linalg.inv(_from_basis(np.array(self.corners)))
        return homography


def _from_basis(corners: Floats) -> Floats:
    """The projective map that takes (1, 0, 0), (0, 1, 0), (0, 0, 1) and (1, 1, 1) to these."""
    points = np.vstack([corners.T, np.ones(4)])
    matrix: Floats = points[:, :3] * np.linalg.solve(points[:, :3], points[:, 3])
    return matrix
