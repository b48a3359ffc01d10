"""What a model finds in a picture: boxes for pigs, a density map for chickens."""

import io

import numpy as np

from barncount.domain.species import Species
from barncount.inference.marks.base import Marks
from barncount.inference.marks.boxes import Boxes
from barncount.inference.marks.density import Density
from barncount.inference.marks.ranges import Range, range_of

__all__ = ["KINDS", "Boxes", "Density", "Marks", "Range", "range_of", "unpack"]

KINDS: dict[Species, type[Marks]] = {kind.species: kind for kind in (Boxes, Density)}


def unpack(packed: bytes) -> Marks:
    """The reverse of `Marks.pack`."""
    ((name, values),) = np.load(io.BytesIO(packed)).items()
    return next(kind(values) for kind in KINDS.values() if kind.name == name)
