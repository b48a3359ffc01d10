"""What counting one picture gives."""

from dataclasses import dataclass, field
from typing import Literal

from barncount.inference.marks import Boxes, Density, Marks, Range
from barncount.vision.arrays import Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    source: str | None = None
    time: float | None = None
    """Seconds into a video."""
    status: Literal["ok", "unusable", "error"]
    reason: str | None = None
    count: int | None = None
    """The animals in the whole picture. Unknown is None, never 0."""
    low: int | None = None
    high: int | None = None
    """The animals in view are from `low` to `high` in nine pictures out of ten."""
    fractional_count: float | None = None
    """The count before rounding."""
    scale: int | None = None
    """The area in pixels at which the picture was counted.

    None where no animal showed clearly, or the model has a fixed size.
    """
    width: int | None = None
    height: int | None = None
    model: str
    zones: dict[str, int | None] = field(default_factory=dict)
    zone_ranges: dict[str, Range | None] = field(default_factory=dict)
    """Each zone's `low` and `high`."""
    marks: Marks | None = field(default=None, repr=False)
    activation: Floats | None = field(default=None, repr=False)
    """How strongly the network saw an animal, from 0 to 1, on a grid over the picture."""

    @property
    def boxes(self) -> Floats | None:
        """Pigs: rows of x1, y1, x2, y2 and score in pixels of the upright picture, best first."""
        return self.marks.values if isinstance(self.marks, Boxes) else None

    @property
    def candidates(self) -> Floats | None:
        """Pigs: those boxes, and the ones that score too low to count."""
        return self.marks.candidates if isinstance(self.marks, Boxes) else None

    @property
    def density(self) -> Floats | None:
        """Chickens: birds in each cell of a grid over the picture."""
        return self.marks.values if isinstance(self.marks, Density) else None
