"""What the trainer and the exporter need of a network."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import timm
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from barncount.common.errors import ModelError
from barncount.inference.record import Settings
from barncount_training.datasets.corpus import Part
from barncount_training.losses.labels import Labels
from barncount_training.recipe import Recipe


class Network(nn.Module, ABC):
    """`forward` maps the encoder's output to a list of raw maps, for `decode` and `loss`."""

    settings: ClassVar[Settings] = Settings(first_pixels=1, max_pixels=1)
    has_int8_form: ClassVar[bool] = False

    def encoder(self) -> nn.Module:
        """The frozen layers that uint8 pixels go through first. They are in no weights file."""
        return nn.Identity()

    def first_settings(self, recipe: Recipe) -> Settings:
        """How the runtime runs it, before calibration."""
        if not recipe.frame:
            return replace(
                self.settings, min_cover=recipe.min_cover, min_peak_cover=recipe.min_peak_cover
            )
        area = recipe.frame.size**2
        return replace(
            self.settings, first_pixels=area, max_pixels=area, animal_size=None, accepted_sizes=None
        )

    def prepare(self, corpus: list[Part], recipe: Recipe) -> None:
        """Fix what a new network takes from the labels, once, before its first step."""

    def pretrained_parameters(self) -> set[nn.Parameter]:
        """Those that learn more slowly."""
        return set()

    @abstractmethod
    def decode(self, raw: list[Tensor]) -> Tensor:
        """The channels of `barncount.inference.cells`."""

    @abstractmethod
    def loss(self, raw: list[Tensor], labels: Labels) -> Tensor: ...


class Normalise(nn.Module):
    """From uint8 rows of RGB to channels with ImageNet's mean and spread."""

    mean: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean, spread = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        self.register_buffer("mean", mean.view(3, 1, 1), persistent=False)
        self.register_buffer("gain", 1 / spread.view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) * self.gain


def imagenet_model(name: str, pretrained: bool) -> Any:
    try:
        return timm.create_model(name, pretrained=pretrained)
    except OSError as error:
        raise ModelError(
            f"can't download timm/{name}; fine-tuning with --from needs no download"
        ) from error
