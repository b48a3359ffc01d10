"""DFCCNet: a picture's features are correlated with those of single birds, and the maps regressed.

Our choices, where the paper is silent: the maps are standardised, the last activation is a
softplus, and each scale of a kernel is resampled about its centre, so that no two round alike.
"""

import math
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from barncount.inference.cells import STRIDE
from barncount_training.augment.sampler import make_sampler
from barncount_training.datasets.corpus import Part
from barncount_training.datasets.exemplars import find_exemplars
from barncount_training.designs import DfccDesign
from barncount_training.losses.labels import Labels
from barncount_training.networks.network import Network, Normalise, imagenet_model
from barncount_training.papers.dfccnet_loss import dfcc_loss
from barncount_training.recipe import Recipe

_CHANNELS = {8: 512, 16: 1024}
_CROPS_FOR_STATISTICS = 32


class DfccNet(Network):
    def __init__(self, design: DfccDesign, pretrained: bool) -> None:
        super().__init__()
        self.design, self.normalise = design, Normalise()
        self._bird_area = (design.kernel * STRIDE) ** 2
        net = imagenet_model("resnet50.a1_in1k", pretrained)
        first = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1)
        self.stages = nn.ModuleList([first, net.layer2, *[net.layer3] * (16 in design.strides)])
        self.stages[: design.frozen_stages].requires_grad_(False)
        self.correlations = nn.ModuleList(map(self._correlation, design.strides))
        maps = len(design.scales) * len(design.strides)
        widths = [math.ceil(design.head_width * full) for full in (196, 128, 64, 32)]
        self.head = nn.Sequential(nn.BatchNorm2d(maps, affine=False))
        for inputs, outputs, kernel in zip([maps, *widths], widths, (7, 5, 3), strict=False):
            self.head += nn.Sequential(
                nn.Conv2d(inputs, outputs, kernel, padding="same"),
                nn.ReLU(inplace=True),
                nn.Upsample(scale_factor=2, mode="bilinear"),
            )
        self.head += nn.Sequential(
            nn.Conv2d(widths[2], widths[3], 1), nn.ReLU(), nn.Conv2d(widths[3], 1, 1)
        )

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.design.pretrained:  # The kernels were made under ImageNet's statistics.
            self.stages.eval()
            # A small batch's own statistics would hide how crowded it is.
            self.head[0].eval()
        return self

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return set(self.stages.parameters() if self.design.pretrained else ())

    @torch.no_grad()
    def prepare(self, corpus: list[Part], recipe: Recipe) -> None:
        if self.design.exemplars:
            self._make_kernels(corpus)
        sampler, rng = make_sampler(corpus, recipe), np.random.default_rng(recipe.seed)
        crops = np.stack([sampler.scene(rng).pixels for _ in range(_CROPS_FOR_STATISTICS)])
        maps = torch.cat(
            [self.eval()._maps(few) for few in torch.split(torch.from_numpy(crops), 4)]
        )
        update_bn([maps], self.head[0])

    def _make_kernels(self, corpus: list[Part]) -> None:
        """The paper's second trunk only makes the kernels, so this one does before it learns."""
        birds = find_exemplars(corpus, self.design.exemplars, self.design.kernel * STRIDE)
        features = self.eval().features(torch.from_numpy(np.stack(birds)))
        for stride, correlation in zip(self.design.strides, self.correlations, strict=True):
            assert isinstance(correlation, nn.Conv2d)
            fused = functional.adaptive_avg_pool2d(features[stride].mean(0), self._side(stride))
            kernels = scaled_kernels(fused, self.design.scales, correlation.kernel_size[0])
            correlation.weight.copy_(kernels)

    def features(self, pixels: Tensor) -> dict[int, Tensor]:
        levels = [self.normalise(pixels)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return dict(zip(_CHANNELS, levels[2:], strict=False))

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """Birds in each pixel."""
        # The head works in birds for each bird's area, which is near 1.
        return [functional.softplus(self.head(self._maps(pixels)).float()) / self._bird_area]

    def _maps(self, pixels: Tensor) -> Tensor:
        features = self.features(pixels)
        maps = [
            functional.interpolate(
                correlation(features[stride]), scale_factor=stride // STRIDE, mode="bilinear"
            )
            for stride, correlation in zip(self.design.strides, self.correlations, strict=True)
        ]
        return torch.cat(maps, 1)

    def decode(self, raw: list[Tensor]) -> Tensor:
        mean = functional.avg_pool2d(raw[0], STRIDE).permute(0, 2, 3, 1)
        cover = (mean * self._bird_area).clamp(max=1)
        return torch.cat([cover, torch.zeros_like(mean), mean * STRIDE**2], 3)

    def loss(self, raw: list[Tensor], labels: Labels) -> Tensor:
        # Adam is blind to this factor, but for its epsilon, which would swamp the plain loss.
        return dfcc_loss(raw[0][:, 0], labels, self.design) * self._bird_area**2

    def _side(self, stride: int) -> int:
        return max(2, self.design.kernel * STRIDE // stride)

    def _correlation(self, stride: int) -> nn.Conv2d:
        canvas = math.ceil(self._side(stride) * max(self.design.scales)) | 1
        scales = len(self.design.scales)
        layer = nn.Conv2d(_CHANNELS[stride], scales, canvas, padding=canvas // 2, bias=False)
        return layer.requires_grad_(not self.design.exemplars)


def scaled_kernels(kernel: Tensor, scales: tuple[float, ...], canvas: int) -> Tensor:
    """The kernel at each scale, in the middle of a canvas, with a norm of 1."""
    zooms = torch.tensor([canvas / (kernel.shape[2] * scale) for scale in scales])
    shape = [len(scales), len(kernel), canvas, canvas]
    grid = functional.affine_grid(zooms[:, None, None] * torch.eye(2, 3), shape, False)
    kernels = functional.grid_sample(
        kernel.expand(len(scales), -1, -1, -1), grid, align_corners=False
    )
    return functional.normalize(kernels.flatten(1)).view(shape)
