"""MobileNetV3-Large (Howard et al. 2019) under a top-down neck, with one output at stride 8."""

import copy
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from timm.layers.norm_act import BatchNormAct2d
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from barncount_training.networks.depthwise import DepthwiseConv, speed_up_depthwise
from barncount_training.networks.network import Network, Normalise, imagenet_model

_WEIGHTS = "mobilenetv3_large_100.ra_in1k"
_CHANNELS = (40, 112, 160)


class Backbone(nn.Module):
    """Features at strides 8, 16 and, with three levels, 32."""

    def __init__(self, levels: int, pretrained: bool, gates: bool) -> None:
        super().__init__()
        model = imagenet_model(_WEIGHTS, pretrained)
        blocks = model.blocks
        # The stem is generic and, at its resolution, half the cost of training: it is frozen.
        self.stem = nn.Sequential(model.conv_stem, model.bn1, blocks[0], blocks[1], blocks[2][0])
        _fold_norms(self.stem.eval())
        self.stem.requires_grad_(False)
        stages = [blocks[2][1:], (blocks[3], blocks[4]), (blocks[5],)]
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages[:levels])
        speed_up_depthwise(self.stages)
        self.channels = _CHANNELS[:levels]
        self.normalise = Normalise()
        if not (gates or pretrained):
            for block in self._gated_blocks():
                block.se = nn.Identity()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        if self.training and pixels.is_cpu:  # One crop's large maps fit in the cache.
            levels = [torch.cat([self._first_layers(crop) for crop in torch.split(pixels, 1)])]
        else:
            levels = [self._first_layers(pixels)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]

    @torch.no_grad()
    def remove_gates(self, pixels: Tensor) -> None:
        """Replace each squeeze-and-excitation gate by its mean over these pictures.

        A gate looks at the whole input, so it would make a count depend on the tiling.
        """

        def remove(block: Any, gate: nn.Module, inputs: Any, output: Tensor) -> None:
            block.conv_pwl.weight.mul_(output.mean(0))
            block.se = nn.Identity()

        if blocks := self._gated_blocks():
            measured = copy.deepcopy(self).eval()
            for block, twin in zip(blocks, measured._gated_blocks(), strict=True):
                twin.se.gate.register_forward_hook(partial(remove, block))
            measured(pixels)

    def _gated_blocks(self) -> list[Any]:
        return [b for b in self.modules() if isinstance(getattr(b, "se", None), SqueezeExcite)]

    def _first_layers(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.stem(self.normalise(pixels))
        return features


class MobileNetwork(Network):
    has_int8_form = True
    backbone: Backbone
    neck: "Neck"

    def features(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.neck(self.backbone(inputs))
        return features

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return set(self.backbone.parameters())


def _fold_norms(frozen: nn.Module) -> None:
    for block in list(frozen.modules()):
        for (first, convolution), (second, norm) in pairwise(list(block.named_children())):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, BatchNormAct2d):
                block.add_module(first, fuse_conv_bn_eval(convolution, norm))
                block.add_module(second, norm.act)


def pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


class Mixer(nn.Module):
    """A residual 5x5 separable convolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(DepthwiseConv(width, 5), pointwise(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features), inplace=True)


class Neck(nn.Module):
    def __init__(self, channels: tuple[int, ...], width: int, depths: tuple[int, ...]) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(pointwise(inputs, width) for inputs in channels)
        self.mixers = nn.ModuleList(
            nn.Sequential(*(Mixer(width) for _ in range(depth))) for depth in depths
        )

    def forward(self, levels: list[Tensor]) -> Tensor:
        merged: Tensor = self.mixers[-1](self.laterals[-1](levels[-1]))
        for level in reversed(range(len(levels) - 1)):
            above = functional.interpolate(merged, scale_factor=2)
            merged = self.mixers[level](self.laterals[level](levels[level]) + above)
        return merged


def head(inputs: int, biases: list[float]) -> nn.Conv2d:
    """A last layer that starts out predicting its biases."""
    layer = nn.Conv2d(inputs, len(biases), 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor(biases))
    return layer
