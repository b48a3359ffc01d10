"""Feature distillation: a fast network also learns to describe a crop as DINOv2 does.

A few thousand farm pictures would otherwise wear away what it knew of everything else.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from barncount_training.device import training_device
from barncount_training.losses.labels import Labels
from barncount_training.networks.dino import TOKEN_WIDTH, Dino
from barncount_training.networks.network import Network
from barncount_training.networks.trunk import MobileNetwork, pointwise

_HIDDEN = 512


class Imitator(Network):
    """It stands in for `student` during training only."""

    def __init__(self, student: MobileNetwork, weight: float, crops: int | None) -> None:
        super().__init__()
        self.student, self._weight, self._crops = student, weight, slice(crops)
        # Not held as a layer, or it would be averaged and saved with those that learn.
        self._describe = Dino().to(training_device()).forward
        self.translate = nn.Sequential(
            pointwise(sum(student.backbone.channels[1:]), _HIDDEN),
            nn.ReLU(inplace=True),
            nn.Conv2d(_HIDDEN, TOKEN_WIDTH, 1),
        )

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return self.student.pretrained_parameters()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """The student's maps, and then how unlike DINOv2's each of its cells is."""
        levels: list[Tensor] = []
        with self.student.backbone.register_forward_hook(lambda *call: levels.extend(call[2])):
            raw = self.student(pixels)
        tokens = self._describe(pixels[self._crops])
        coarse = [
            functional.interpolate(level[self._crops], tokens.shape[2:]) for level in levels[1:]
        ]
        return [
            *raw,
            1 - functional.cosine_similarity(self.translate(torch.cat(coarse, 1)), tokens),
        ]

    def decode(self, raw: list[Tensor]) -> Tensor:
        return self.student.decode(raw[:-1])

    def loss(self, raw: list[Tensor], labels: Labels) -> Tensor:
        return self.student.loss(raw[:-1], labels) + self._weight * raw[-1].mean()
