"""The pig detector: a box for each cell, with two scores.

`quality` is learnt by several cells for each pig, which converges fast, and orders suppression.
`score` is learnt only by the boxes that survive suppression, one for each pig, after the distinct
queries of Zhang et al. 2023. That makes it a probability, so a count hangs less on its threshold.
"""

from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from barncount.inference import cells
from barncount.inference.record import Settings
from barncount_training.designs import MobileDesign
from barncount_training.losses.detection import detection_loss
from barncount_training.losses.grid import cell_centres
from barncount_training.losses.labels import Labels
from barncount_training.losses.scale import decode_scale, scale_loss
from barncount_training.networks.dino import DinoNetwork, TokenNeck
from barncount_training.networks.network import Network
from barncount_training.networks.trunk import Backbone, Mixer, MobileNetwork, Neck, head, pointwise

_MOBILE_WIDTH, _DINO_WIDTH, _JUDGE_WIDTH = 96, 64, 48
_TYPICAL_SIDE = 56


class Detector(Network):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.head = head(width, [-1.0, 0, 0, 0, 0, 0, -4])
        self.judge_features = pointwise(width, _JUDGE_WIDTH)
        self.judge_proposals = pointwise(6, _JUDGE_WIDTH)
        self.judge = nn.Sequential(
            nn.ReLU(), Mixer(_JUDGE_WIDTH), Mixer(_JUDGE_WIDTH), head(_JUDGE_WIDTH, [0.0])
        )

    @abstractmethod
    def features(self, inputs: Tensor) -> Tensor:
        """At stride 8."""

    def forward(self, inputs: Tensor) -> list[Tensor]:
        features = self.features(inputs)
        with torch.autocast(inputs.device.type, enabled=False):  # Boxes need float32's digits.
            raw = self.head(features.float())
        # The judge sees each proposal, and how far it trails the best one near it.
        scale, proposal = raw[:, : cells.PROPOSALS.start], raw[:, cells.PROPOSALS]
        logit = proposal[:, cells.QUALITY :].detach()
        quality = logit.sigmoid()
        lead = quality - functional.max_pool2d(quality, 5, 1, 2)
        proposals = torch.cat([proposal[:, cells.BOX].detach(), quality, lead], 1)
        verdict = self.judge(self.judge_features(features) + self.judge_proposals(proposals))
        maps = scale, torch.cat([proposal, logit + verdict], 1)
        return [each.permute(0, 2, 3, 1) for each in maps]

    def decode(self, raw: list[Tensor]) -> Tensor:
        scale, proposal = raw
        scores = proposal[..., cells.QUALITY :].sigmoid()
        return torch.cat([decode_scale(scale), _boxes(proposal), scores], 3)

    def loss(self, raw: list[Tensor], labels: Labels) -> Tensor:
        scale, proposal = raw
        logits = proposal[..., cells.QUALITY], proposal[..., cells.SCORE]
        found = detection_loss(_boxes(proposal), *logits, labels, self.settings)
        return found + 0.5 * scale_loss(scale, labels)


class MobileDetector(MobileNetwork, Detector):
    settings = Settings(
        first_pixels=672 * 384,
        max_pixels=4096 * 2304,
        animal_size=76,
        accepted_sizes=(64, 96),
        max_iou=0.7,
    )

    def __init__(self, design: MobileDesign, pretrained: bool) -> None:
        super().__init__(_MOBILE_WIDTH)
        self.backbone = Backbone(3, pretrained, design.gates)
        self.neck = Neck(self.backbone.channels, _MOBILE_WIDTH, depths=(2, 2, 1))


class DinoDetector(DinoNetwork, Detector):
    settings = Settings(
        first_pixels=448 * 256,
        max_pixels=2560 * 1440,
        animal_size=72,
        accepted_sizes=(60, 90),
        tile=320,
        tile_margin=32,
        min_side=256,
    )

    def __init__(self) -> None:
        super().__init__(_DINO_WIDTH)
        self.neck = TokenNeck(_DINO_WIDTH, depth=3)


def _boxes(raw: Tensor) -> Tensor:
    offsets, log_sides = torch.split(raw[..., cells.BOX], 2, dim=3)
    middles = cell_centres(raw) + offsets * 2 * cells.STRIDE
    halves = log_sides.clamp(max=3).exp() * (_TYPICAL_SIDE / 2)
    return torch.cat([middles - halves, middles + halves], 3)
