"""What a model finds in a picture: boxes for pigs, a density map for chickens."""

import io
import zlib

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
    kinds = {kind.name: kind for kind in KINDS.values()}
    if packed.startswith(b"PK"):  # Results from before revision 11 hold an .npz.
        ((name, values),) = np.load(io.BytesIO(packed)).items()
        return kinds[name](values)
    heading, _, content = packed.partition(b"\n")
    name, width = heading.decode().split()
    stored_type = np.dtype(kinds[name].stored_type).newbyteorder("<")
    values = np.frombuffer(bytearray(zlib.decompress(content)), stored_type)
    return kinds[name](values.reshape(-1, int(width)))
