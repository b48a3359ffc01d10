"""The chicken counter: birds in each cell."""

from abc import abstractmethod

import torch
from torch import Tensor
from torch.nn import functional

from barncount.inference import cells
from barncount.inference.record import Settings
from barncount_training.designs import MobileDesign
from barncount_training.losses.density import density_loss
from barncount_training.losses.labels import Labels
from barncount_training.losses.scale import decode_scale, scale_loss
from barncount_training.networks.dino import DinoNetwork, TokenNeck
from barncount_training.networks.network import Network
from barncount_training.networks.trunk import Backbone, MobileNetwork, Neck, head

_WIDTH = 64


class DensityNetwork(Network):
    def __init__(self) -> None:
        super().__init__()
        self.head = head(_WIDTH, [-1.0, 0, -3.5])

    @abstractmethod
    def features(self, inputs: Tensor) -> Tensor:
        """At stride 8."""

    def forward(self, inputs: Tensor) -> list[Tensor]:
        features = self.features(inputs)
        with torch.autocast(inputs.device.type, enabled=False):
            raw: Tensor = self.head(features.float())
        return [raw.permute(0, 2, 3, 1)]

    def decode(self, raw: list[Tensor]) -> Tensor:
        density = functional.softplus(raw[0][..., cells.DENSITY :])
        return torch.cat([decode_scale(raw[0]), density], 3)

    def loss(self, raw: list[Tensor], labels: Labels) -> Tensor:
        density = functional.softplus(raw[0][..., cells.DENSITY])
        return density_loss(density, labels) + 0.5 * scale_loss(raw[0], labels)


class MobileDensity(MobileNetwork, DensityNetwork):
    settings = Settings(
        first_pixels=736 * 416,
        max_pixels=2560 * 1440,
        animal_size=23,
        accepted_sizes=(19, 72),
        whole_birds=True,
    )

    def __init__(self, design: MobileDesign, pretrained: bool) -> None:
        super().__init__()
        depths = (2, 2, 1) if design.deep else (2, 1)
        self.backbone = Backbone(len(depths), pretrained, design.gates)
        self.neck = Neck(self.backbone.channels, _WIDTH, depths)


class DinoDensity(DinoNetwork, DensityNetwork):
    settings = Settings(
        first_pixels=448 * 256,
        max_pixels=2560 * 1440,
        animal_size=46,
        accepted_sizes=(37, 140),
        tile=320,
        tile_margin=32,
        min_side=256,
        whole_birds=True,
    )

    def __init__(self) -> None:
        super().__init__()
        self.neck = TokenNeck(_WIDTH, depth=2)
