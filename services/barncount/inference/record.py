"""A model version's record, `model.json`. A version exists once this file does."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from barncount.domain.species import Species

Positive: TypeAlias = Annotated[float, Meta(gt=0)]
Metrics: TypeAlias = dict[str, dict[str, float]]
"""Figures by name, for each source of pictures."""


class Settings(Struct, frozen=True):
    first_pixels: Annotated[int, Meta(gt=0)]
    """The area at which every picture is first seen."""
    max_pixels: Annotated[int, Meta(gt=0)]
    animal_size: Positive | None = None
    """The size in pixels to which a further pass brings the typical animal. None: no such pass."""
    accepted_sizes: tuple[Positive, Positive] | None = None
    """The typical sizes for which a pass is good enough."""
    min_cover: float = 0
    """How sure of an animal the network must be somewhere, for any to be counted."""
    min_peak_cover: float = 0
    """Chickens: how sure it must be of each peak of the map, for that peak to be counted."""
    tile: Annotated[int, Meta(gt=0, multiple_of=32)] = 640
    """The longest side of the part of a large input that is run at once."""
    tile_margin: Annotated[int, Meta(ge=0, multiple_of=32)] = 64
    """How far beyond that part the network looks."""
    min_side: Annotated[int, Meta(ge=0, multiple_of=32)] = 0
    """A smaller input is laid on grey of this side. An animal that filled it would seem cut."""
    min_quality: float = 0.15
    """Pigs: the quality from which a box takes part in suppression."""
    max_iou: float = 0.65
    """Pigs: the overlap above which the lesser of two boxes is suppressed."""
    min_score: float = 0.5
    """Pigs: the score from which a box counts."""
    summed_from: float | None = None
    """Pigs: if set, the count is the sum of the scores from this one up. `min_score` is then what
    the best box must reach for the picture to hold any pig."""
    gain: Positive = 1
    """Chickens: the factor on the density map."""
    whole_birds: bool = False
    """Chickens: whether each peak of the map is drawn towards a whole number of birds."""


class Credit(Struct, frozen=True):
    labels: str
    role: str
    pictures: int
    credit: str


class Record(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    name: str
    version: int
    species: Species
    architecture: str
    design: dict[str, Any] = {}
    """The architecture's switches, as its recipe set them."""
    parameters: int | None = None
    settings: Settings
    parent: str | None = None
    """The version that it was fine-tuned from."""
    training: dict[str, float] = {}
    metrics: Metrics = {}
    """The float graph's, on the pictures set aside from training."""
    int8_metrics: Metrics = {}
    """The same for the int8 graph, which a version has only if it counts as well."""
    data: tuple[Credit, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name}:{self.version}"
