"""The chicken counter: birds in each cell, from the backbone down to stride 16."""

import torch
from torch import Tensor
from torch.nn import functional

from barncount.inference import cells
from barncount.inference.record import Settings
from barncount_training.augment.scene import Scene
from barncount_training.losses.density import density_loss
from barncount_training.losses.scale import decode_scale, scale_loss
from barncount_training.networks.trunk import Backbone, MobileNetwork, Neck, head

_WIDTH = 64


class DensityNetwork(MobileNetwork):
    settings = Settings(
        first_pixels=736 * 416, max_pixels=2560 * 1440, animal_size=23, accepted_sizes=(19, 31)
    )

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.backbone = Backbone(2, pretrained)
        self.neck = Neck(self.backbone.channels, _WIDTH, depths=(2, 1))
        self.head = head(_WIDTH, [-1.0, 0, -3.5])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        features = self.neck(self.backbone(pixels))
        with torch.autocast(pixels.device.type, enabled=False):
            raw: Tensor = self.head(features.float())
        return [raw.permute(0, 2, 3, 1)]

    def decode(self, raw: list[Tensor]) -> Tensor:
        density = functional.softplus(raw[0][..., cells.DENSITY :])
        return torch.cat([decode_scale(raw[0]), density], 3)

    def loss(self, raw: list[Tensor], scenes: list[Scene]) -> Tensor:
        density = functional.softplus(raw[0][..., cells.DENSITY])
        return density_loss(density, scenes) + 0.5 * scale_loss(raw[0], scenes)
