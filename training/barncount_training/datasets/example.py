"""The one type that every label format is read into."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from barncount.vision.arrays import Floats, Size
from barncount.vision.boxes import centres, covered_shares, neighbour_distances


@dataclass(frozen=True, eq=False)
class Example:
    """A picture and its animals, in pixels of the upright picture."""

    path: Path
    size: Size
    boxes: Floats
    outlines: dict[int, Floats] = field(default_factory=dict)
    """The polygons of those boxes that have one, by row."""
    complete: bool = True
    """Whether every animal is labelled, so that the rest of the picture is background."""
    ignored: Floats | None = None
    """Boxes that are neither this species nor background."""
    has_points: bool = False
    """Whether some boxes are only guesses around a labelled point."""
    occluded: Floats | None = None
    """The boxes that the labels mark as occluded, where they mark any."""
    conditions: dict[str, str] = field(default_factory=dict)
    """What the labels say of `lighting`, `occlusion` and `density`."""

    def most_occluded(self) -> Floats:
        """No box or one: the first that is marked, or else the one that others cover most."""
        if self.occluded is not None:
            return self.occluded[:1]
        return self.boxes[np.argsort(-covered_shares(self.boxes))[:1]]

    def mean_gap(self) -> float:
        """From an animal to its nearest neighbour, on average. It is 0 with fewer than two."""
        return float(neighbour_distances(centres(self.boxes)).mean()) if len(self.boxes) > 1 else 0
