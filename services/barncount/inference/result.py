"""What counting one picture gives."""

from dataclasses import dataclass, field
from typing import Literal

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
    width: int | None = None
    height: int | None = None
    model: str
    zones: dict[str, int | None] = field(default_factory=dict)
    boxes: Floats | None = field(default=None, repr=False)
    """Pigs: rows of x1, y1, x2, y2 and score in pixels of the upright picture, best first."""
    candidates: Floats | None = field(default=None, repr=False)
    """Pigs: those boxes, and the ones that score too low to count."""
    density: Floats | None = field(default=None, repr=False)
    """Chickens: birds in each cell of a grid over the picture."""
    activation: Floats | None = field(default=None, repr=False)
    """How strongly the network saw an animal, from 0 to 1, on a grid over the picture."""
