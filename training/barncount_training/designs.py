"""The architectures by name, and the switches of each. Needs no torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from barncount.common.errors import ModelError
from barncount.domain.species import Species

Width = Annotated[float, Meta(ge=0.05, le=2.5)]


class Design(Struct, frozen=True, forbid_unknown_fields=True):
    """The thorough models' networks have no switches."""


class MobileDesign(Design, frozen=True):
    gates: bool = True
    """Whether MobileNetV3 keeps its squeeze-and-excitation gates, which see the whole input."""
    deep: bool = False
    """Whether the density network goes down to stride 32, as the detector always does."""


class YoloDesign(Design, frozen=True):
    width: Width = 1
    """The factor on every layer's channels."""
    focal_ciou: bool = False
    varifocal: bool = False
    objectness: Annotated[float, Meta(gt=0)] = 1
    """The weight of the objectness loss."""


class YoloV5Design(YoloDesign, frozen=True):
    shuffle_attention: bool = False
    sarfb: bool = False
    simam: bool = True
    """Whether SARFB ends with SimAM."""
    gsppfc: bool = False
    ghost: bool = True
    """Whether GSPPFC's convolutions are Ghost convolutions."""
    eca: bool = False


class DfccDesign(Design, frozen=True):
    pretrained: bool = True
    frozen_stages: Annotated[int, Meta(ge=0, le=3)] = 0
    """How many of ResNet-50's stages keep their first weights."""
    strides: Annotated[tuple[Literal[8, 16], ...], Meta(min_length=1, max_length=2)] = (8, 16)
    """The stages whose features are correlated."""
    exemplars: Annotated[int, Meta(ge=0, le=200)] = 20
    """The birds that make the kernels. With none, the kernels are learnt like any other."""
    kernel: Annotated[int, Meta(ge=2, le=15)] = 5
    """A bird's size in cells of stride 8."""
    scales: Annotated[
        tuple[Annotated[float, Meta(ge=0.25, le=2)], ...], Meta(min_length=1, max_length=15)
    ] = (0.8, 0.9, 1.0, 1.1, 1.2)
    head_width: Width = 1
    adaptive_target: bool = True
    """Whether a Gaussian's window is the mean gap between birds, or else a bird's size."""
    occlusion_weight: Annotated[float, Meta(ge=0)] = 1e-9


class Architecture(NamedTuple):
    species: Species
    design: type[Design]


# A species' first is its default.
ARCHITECTURES = {
    "mobilenet-detector": Architecture("pig", MobileDesign),
    "dinov2-detector": Architecture("pig", Design),
    "yolov5s": Architecture("pig", YoloV5Design),
    "yolov5-sa-fc": Architecture("pig", YoloV5Design),
    "io-yolov5": Architecture("pig", YoloV5Design),
    "yolov7-tiny": Architecture("pig", YoloDesign),
    "mobilenet-density": Architecture("chicken", MobileDesign),
    "dinov2-density": Architecture("chicken", Design),
    "dfccnet": Architecture("chicken", DfccDesign),
}


def choose_architecture(species: Species, name: str | None) -> str:
    """Check `name`, or give the species' default."""
    choices = [key for key, known in ARCHITECTURES.items() if known.species == species]
    if name is not None and name not in choices:
        raise ModelError(f"no {species} architecture is named '{name}'; use {', '.join(choices)}")
    return name or choices[0]


def read_design(architecture: str, switches: Mapping[str, Any]) -> Design:
    try:
        return msgspec.convert(switches, ARCHITECTURES[architecture].design)
    except msgspec.ValidationError as error:
        raise ModelError(f"the network settings of {architecture}: {error}") from error
