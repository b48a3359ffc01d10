"""All that differs between the kinds of model output. Other code doesn't ask which it has."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from barncount.domain.species import Species
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Pixels, Size

SURE_COLOUR, UNSURE_COLOUR = (60, 255, 120), (255, 150, 0)


class Chances(NamedTuple):
    """The places that may hold animals, counted or not."""

    points: Floats
    """Fractions of the picture."""
    animals: Floats
    """How many to expect at each."""
    variances: Floats
    drifts: Floats
    """The standard deviation of an error that all the places share."""


@dataclass(frozen=True, eq=False)
class Marks(ABC):
    species: ClassVar[Species]
    name: ClassVar[str]
    """Its name in stored results."""
    stored_type: ClassVar[type[np.floating]]
    calibration: ClassVar[str]
    """The setting that raises or lowers its count."""
    labelme_shape: ClassVar[str]

    values: Floats

    @classmethod
    @abstractmethod
    def decode(
        cls, passes: Iterable[tuple[Floats, Settings]], picture: Size, min_score: float | None
    ) -> Self:
        """Merge the cells of one or more passes. The first pass's settings lead."""

    @staticmethod
    @abstractmethod
    def lesson(cells: Floats, settings: Settings, picture: Size) -> tuple[Floats, Floats]:
        """Boxes to teach another model by: the animals, and the places that may hold one."""

    @staticmethod
    @abstractmethod
    def shift_cells(cells: Floats, x: int, y: int) -> Floats:
        """A copy of a tile's cells, for a tile that starts at that pixel of the input."""

    @staticmethod
    @abstractmethod
    def mirror_cells(cells: Floats) -> Floats:
        """A copy with left and right swapped."""

    @abstractmethod
    def spread(self, picture: Size) -> tuple[Floats, Floats]:
        """Points as fractions of the picture, and how much of an animal is at each."""

    @abstractmethod
    def chances(self, picture: Size) -> Chances:
        """What a count's range is made from."""

    @abstractmethod
    def shapes(self, picture: Size) -> Floats:
        """For each animal, the (x, y) pixels that make its Labelme shape."""

    @abstractmethod
    def boxes(self, picture: Size) -> Floats:
        """A box in pixels for each animal."""

    @abstractmethod
    def draw(self, canvas: Pixels, zoom: float, on_heat_map: bool) -> Pixels:
        """`canvas` is the picture, `zoom` times as large, and may be drawn on."""

    @property
    @abstractmethod
    def total(self) -> float:
        """The count before rounding."""

    @property
    @abstractmethod
    def doubt(self) -> float:
        """About how many of its animals the model expects to be wrong."""

    def pack(self) -> bytes:
        """Its name and width on one line, and then its values."""
        values = self.values.astype(np.dtype(self.stored_type).newbyteorder("<"))
        return f"{self.name} {values.shape[1]}\n".encode() + zlib.compress(values.tobytes())
