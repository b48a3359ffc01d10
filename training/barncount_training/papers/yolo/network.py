"""What the YOLO networks share: three anchors at each of three strides, and one class."""

import math
from abc import abstractmethod

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from barncount.inference.cells import STRIDE
from barncount.inference.record import Settings
from barncount_training.datasets.corpus import Part
from barncount_training.designs import YoloDesign
from barncount_training.losses.grid import cell_centres
from barncount_training.losses.labels import Labels
from barncount_training.networks.network import Network, Normalise
from barncount_training.papers.anchored_loss import STRIDES, anchored_loss
from barncount_training.papers.augmentation import frame_scale
from barncount_training.recipe import Recipe

_ANCHORS = 3
_RAW_LENGTH = 5


class Yolo(Network):
    settings = Settings(first_pixels=1, max_pixels=1, min_quality=0.01, max_iou=0.5)
    anchors: Tensor
    """Levels by anchors by width and height, in pixels."""

    def __init__(self, design: YoloDesign, head_inputs: tuple[int, int, int]) -> None:
        super().__init__()
        self.design, self.normalise = design, Normalise()
        self.heads = nn.ModuleList(_head(self.channels(inputs)) for inputs in head_inputs)
        sides = torch.logspace(4, 8, 9, base=2)
        self.register_buffer("anchors", torch.stack([sides, sides], 1).view(3, _ANCHORS, 2))

    def channels(self, at_full_width: int) -> int:
        return 8 * math.ceil(at_full_width * self.design.width / 8)

    @abstractmethod
    def features(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What the heads see, at each stride."""

    def forward(self, pixels: Tensor) -> list[Tensor]:
        levels = self.features(self.normalise(pixels))
        with torch.autocast(pixels.device.type, enabled=False):  # Boxes need float32's digits.
            raw = [head(level.float()) for head, level in zip(self.heads, levels, strict=True)]
        # The export would fix the sizes that `unflatten` sees.
        return [torch.stack(each.permute(0, 2, 3, 1).split(_RAW_LENGTH, 3), 3) for each in raw]

    def prepare(self, corpus: list[Part], recipe: Recipe) -> None:
        """Fit the anchors by k-means, on a log scale since they match by ratio."""
        assert recipe.frame
        sides = [
            (example.boxes[:, 2:] - example.boxes[:, :2]) * frame_scale(example, recipe.frame)
            for part in corpus
            for example in part.training
        ]
        logs = np.log(np.tile(np.concatenate(sides), (9, 1)), dtype=np.float32)
        zoom = recipe.frame.scale
        logs += np.log(np.random.default_rng(0).uniform(1 - zoom, 1 + zoom, (len(logs), 1)))
        cv2.setRNGSeed(0)
        rounds = (cv2.TERM_CRITERIA_MAX_ITER, 30, 0)
        means = cv2.kmeans(logs, 9, np.empty(0), rounds, 1, cv2.KMEANS_PP_CENTERS)[2]
        self.anchors.view(9, 2).copy_(torch.from_numpy(np.exp(means[means.sum(1).argsort()])))

    def decode(self, raw: list[Tensor]) -> Tensor:
        packed, covers = [], []
        for each, boxes, stride in zip(raw, self.boxes(raw), STRIDES, strict=True):
            score, factor = each[..., 4:].sigmoid(), stride // STRIDE
            packed.append(_spread(torch.cat([boxes, score, score], 4), factor))
            covers.append(functional.interpolate(score.amax((3, 4))[:, None], scale_factor=factor))
        cover = torch.cat(covers, 1).amax(1)[..., None]
        return torch.cat([cover, torch.zeros_like(cover), *packed], 3)

    def loss(self, raw: list[Tensor], labels: Labels) -> Tensor:
        logits = [each[..., 4] for each in raw]
        return anchored_loss(self.boxes(raw), logits, self.anchors, labels, self.design)

    def boxes(self, raw: list[Tensor]) -> list[Tensor]:
        levels = []
        for level, (each, stride) in enumerate(zip(raw, STRIDES, strict=True)):
            doubled = 2 * each[..., :4].sigmoid()
            centres = cell_centres(each)[:, :, None] * (stride / STRIDE)
            middles = centres + (doubled[..., :2] - 1) * stride
            halves = doubled[..., 2:].square() * self.anchors[level] / 2
            levels.append(torch.cat([middles - halves, middles + halves], 4))
        return levels


def _head(inputs: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, _ANCHORS * _RAW_LENGTH, 1)
    layer.bias = nn.Parameter(torch.tensor([0, 0, 0, 0, -4.0] * _ANCHORS))
    return layer


def _spread(proposals: Tensor, factor: int) -> Tensor:
    """Give each of a coarse cell's proposals a cell of its own at stride 8."""
    if factor == 1:
        return proposals.flatten(3)
    padded = functional.pad(proposals, (0, 0, 0, factor**2 - _ANCHORS))
    shuffled = functional.pixel_shuffle(padded.permute(0, 4, 3, 1, 2).flatten(1, 2), factor)
    return shuffled.permute(0, 2, 3, 1)
