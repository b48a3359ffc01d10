"""Everything that decides what a training run learns, apart from the pictures."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from barncount.common.errors import DatasetError

Positive = Annotated[float, Meta(gt=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]
Side = Annotated[int, Meta(ge=64, le=2048, multiple_of=32)]


class Source(Struct, frozen=True, forbid_unknown_fields=True):
    """One dataset and its part in training."""

    labels: str
    """A dataset, or a pattern such as `barn/*.jpg` for pictures and videos that have no labels."""
    role: Literal["complete", "partial", "background", "surroundings", "unlabelled"] = "complete"
    """`partial` leaves animals unlabelled. `background` holds none of this species, and nor does
    `surroundings`, whose own animals look too alike to be taught as background. `unlabelled` gets
    its labels from the recipe's teacher."""
    boxes: str | None = None
    """A JSON file that labels some pictures of the folder `labels`, as recipes/flocks.json does."""
    share: Annotated[float, Meta(ge=0)] = 1
    """How often it is drawn, relative to the others. At 0 it only supplies cut-outs."""
    set_aside: Annotated[float, Meta(gt=0, le=0.5)] | None = None
    """Replaces the recipe's. With it, a `background` pattern takes part in calibration too."""
    classes: tuple[str, ...] = ()
    """The classes that are the animal, where their names don't say."""
    complete_images: tuple[str, ...] = ()
    """The file stems, in a partial source, whose animals are all labelled."""
    credit: str = ""


class Frame(Struct, frozen=True, forbid_unknown_fields=True):
    """The papers' way: every picture at one size, in training and in counting."""

    size: Side
    """Pictures are brought to the area of a square with this side."""
    mosaic: Share = 0
    """The share of crops in which four pictures meet."""
    hsv: tuple[Share, Share, Share] = (0, 0, 0)
    """The largest change of hue, saturation and value."""
    flip: Share = 0
    scale: Annotated[float, Meta(ge=0, lt=1)] = 0
    """Pictures are zoomed by 1 plus or minus up to this."""
    translate: Share = 0
    """The largest shift, as a share of the crop."""
    cutout: Share = 0
    """The share of crops that have patches blanked out."""


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    crop: Side
    minutes: Positive = 30
    steps: Annotated[int, Meta(gt=0)] | None = None
    """Ends the run sooner, if they are done before the minutes are."""
    batch: Annotated[int, Meta(ge=2, le=1024)] = 16
    optimiser: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Positive = 2e-3
    momentum: Annotated[float, Meta(gt=0, lt=1)] = 0.9
    weight_decay: Share = 0.05
    warm_up_steps: Annotated[int, Meta(gt=0)] = 40
    frozen_norms: bool = False
    """Whether batch norms keep their statistics, which a few pictures would only spoil."""
    keep_parent: Annotated[float, Meta(ge=0, lt=1)] = 0
    """The largest share of the parent's weights in the new model's, which then forgets less.
    Half of it, or none, is kept where this much would count the training pictures worse."""
    set_aside: Annotated[float, Meta(gt=0, le=0.5)] = 0.15
    """The share of each complete source that is kept for calibration."""
    try_int8: bool = True
    """Whether to make an int8 graph, which is kept if it is faster and as accurate."""
    seed: Annotated[int, Meta(ge=0)] = 0
    starter: bool = False
    card: str = ""
    """Markdown to add to the model's card."""
    sources: tuple[Source, ...] = ()
    teacher: str | None = None
    """The model that labels the unlabelled sources."""
    min_cover: Share = 0
    """The model's setting of that name. Only a well-trained network is sure enough to have one."""
    min_peak_cover: Share = 0
    """Likewise."""
    imitation: Annotated[float, Meta(ge=0, le=100)] = 0
    """The weight of a loss that draws a fast network's features towards DINOv2's."""
    imitated_crops: Annotated[int, Meta(gt=0)] | None = None
    """Limits that loss to so many crops of a batch. On a CPU, DINOv2 takes most of a step."""
    network: dict[str, Any] = {}
    """The architecture's switches, which designs.py describes."""
    frame: Frame | None = None
    """Replaces all the settings below."""

    animal_sizes: tuple[Positive, Positive] = (30, 90)
    """The typical animal's size in most crops, in pixels. The rest teach the choice of scale."""
    final_sizes: tuple[Positive, Positive] | None = None
    """Replaces them for the last 7% of the time. Small animals teach more for the time spent, and
    large ones are counted better."""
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
    recolour: Share = 0
    """The share of crops in which pale animals are made brown, black or spotted."""
    chicks: Share = 0
    """The share of crops in which birds are made downy chicks, on pale litter."""
    paint: Share = 0.15
    """The share of crops in which animals carry paint marks."""
    cut_out_boxes: bool = False
    """Whether to make cut-outs from boxes that have no outline."""


def named_in(lines: Sequence[str]) -> set[str]:
    """The settings that these lines of TOML touch, as far as they are TOML."""
    names: set[str] = set()
    for line in lines:
        with suppress(tomllib.TOMLDecodeError):
            names.update(tomllib.loads(line))
    return names


def default_recipe(architecture: str) -> Recipe:
    path = Path(__file__).parent / "recipes" / f"{architecture}.toml"
    return msgspec.toml.decode(path.read_bytes(), type=Recipe)


def amend(recipe: Recipe, file: Path | None, lines: Sequence[str] = ()) -> Recipe:
    """Lay a TOML file over `recipe`, and then each of the TOML `lines`."""
    if file:
        try:
            recipe = _overlaid(recipe, file.read_text(encoding="utf-8-sig"), f"recipe {file}")
        except (OSError, UnicodeError) as error:
            raise DatasetError(f"recipe {file}: {error}") from error
    for line in lines:
        recipe = _overlaid(recipe, line, f"--set {line}")
    return recipe


def _overlaid(recipe: Recipe, toml: str, place: str) -> Recipe:
    settings = msgspec.to_builtins(recipe)
    try:
        for name, value in tomllib.loads(toml).items():
            both_tables = isinstance(value, dict) and isinstance(settings.get(name), dict)
            settings[name] = settings[name] | value if both_tables else value
        return msgspec.convert(settings, Recipe)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise DatasetError(f"{place}: {error}") from error
