"""Everything that decides what a training run learns, apart from the pictures."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from barncount.errors import DatasetError

Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    """One COCO file and its part in training."""

    labels: str
    role: Literal["complete", "partial", "background", "surroundings"] = "complete"
    """`partial` leaves animals unlabelled. `background` holds none of this species, and nor does
    `surroundings`, whose own animals look too alike to be taught as background."""
    share: Annotated[float, Meta(ge=0)] = 1
    """How often it is drawn, relative to the others. At 0 it only supplies cut-outs."""
    complete_images: tuple[str, ...] = ()
    """The file stems, in a partial source, whose animals are all labelled."""
    credit: str = ""


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    crop: Annotated[int, Meta(ge=64, multiple_of=32)]
    animal_sizes: tuple[Positive, Positive]
    """The typical animal's size in most crops, in pixels. The rest teach the choice of scale."""
    final_sizes: tuple[Positive, Positive] | None = None
    """Replaces them for the last 7% of the time. Small animals teach more for the time spent, and
    large ones are counted better."""
    minutes: Positive = 30
    batch: Annotated[int, Meta(ge=2)] = 16
    learning_rate: Positive = 2e-3
    set_aside: Annotated[float, Meta(gt=0, le=0.5)] = 0.15
    """The share of each complete source that is kept for calibration."""
    paste: Share = 0.25
    """The share of crops that get cut-out animals pasted in."""
    overhead: Share = 0.3
    """The share of pictures that are turned as if the camera looked straight down."""
    stretch: Annotated[float, Meta(ge=1, le=2)] = 1.15
    """The most by which one side is lengthened and the other shortened, as an oblique view does."""
    tilt: Share = 0.2
    """The largest turn in radians, beyond quarter turns. It costs boxes their tightness."""
    litter: Share = 0
    """The share of crops that are drawn litter with cut-outs on it."""
    denoise: Share = 0
    """The share of crops that lose their fine texture, as under a camera's noise reduction."""
    cut_out_boxes: bool = False
    """Whether to make cut-outs from boxes that have no outline."""
    seed: int = 0
    starter: bool = False
    card: str = ""
    """Markdown to add to the model's card."""
    sources: tuple[Source, ...] = ()


DEFAULTS = {
    "pig": Recipe(crop=224, animal_sizes=(30, 90), final_sizes=(58, 112)),
    "chicken": Recipe(
        crop=192,
        animal_sizes=(12, 38),
        paste=0.35,
        overhead=0.6,
        stretch=1.4,
        tilt=0.8,
        litter=0.14,
        denoise=0.35,
        cut_out_boxes=True,
    ),
}


def read_recipe(path: Path, base: Recipe) -> Recipe:
    """A TOML file's settings laid over `base`."""
    try:
        settings = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"))
        return msgspec.convert(msgspec.to_builtins(base) | settings, Recipe)
    except (OSError, UnicodeError, msgspec.MsgspecError) as error:
        raise DatasetError(f"recipe {path}: {error}") from error
