"""Labels as a format states them, before classes are chosen and pictures are opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from barncount.common.errors import DatasetError
from barncount.vision.arrays import Floats


@dataclass(frozen=True, eq=False)
class Mark:
    place: str
    """The file and its line or row, for messages."""
    name: str
    kind: Literal["point", "box", "polygon"]
    points: Floats
    """Rows of x and y. A box is what they span."""
    outline: Floats | None = None
    """A polygon beside a box."""
    occluded: bool = False
    fault: str = ""
    """Why it is unusable, which matters only if its class is the animal."""

    def joined(self, other: "Mark") -> "Mark":
        """One box around two parts of an animal."""
        return replace(self, kind="box", points=np.vstack([self.points, other.points]))


@dataclass
class Sheet:
    """One picture's labels."""

    place: str
    picture: Path
    split: str | None
    marks: list[Mark] = field(default_factory=list)
    in_fractions: bool = False
    size: tuple[float, float] | None = None
    """The size at which it was labelled, where the format says."""
    conditions: dict[str, str] = field(default_factory=dict)
    occluded: Floats | None = None
    """Boxes around occluded animals that have a mark already."""
    rejected: list[str] = field(default_factory=list)


@dataclass
class Labels:
    """What a format's reader found."""

    sheets: list[Sheet] = field(default_factory=list)
    declared: set[str] = field(default_factory=set)
    """The classes that are listed, whether or not any mark has them."""
    exemplars: list[Path] = field(default_factory=list)
    """Pictures of one animal each."""
    rejected: list[str] = field(default_factory=list)


@contextmanager
def rejecting(rejected: list[str], place: str) -> Iterator[None]:
    """Note a fault and go on, so that one reading finds them all."""
    try:
        yield
    except DatasetError as error:
        rejected.append(f"{place}: {error}")
