"""The one type that every label format is read into."""

from dataclasses import dataclass, field
from pathlib import Path

from barncount.vision.arrays import Floats, Size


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
