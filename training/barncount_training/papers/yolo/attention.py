"""The papers' three kinds of attention."""

import math

import torch
from torch import Tensor, nn

_PLANE = (2, 3)
_MAX_GROUPS, _MIN_GROUP = 64, 8


def simam(features: Tensor, lambda_: float = 1e-4) -> Tensor:
    """Yang et al. 2021: weigh each value by how far it stands out in its channel."""
    deviations = (features - features.mean(_PLANE, keepdim=True)).square()
    # Counted in the graph, whose sides are free. A map of one cell has no others.
    others = (torch.ones_like(features[:1, :1], dtype=torch.float32).sum() - 1).clamp(min=1)
    spread = deviations.sum(_PLANE, keepdim=True) / others
    return features * (deviations / (4 * (spread + lambda_)) + 0.5).sigmoid()


class Eca(nn.Module):
    """Wang et al. 2020: gate each channel by the means of its neighbours."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.mix = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        gates: Tensor = self.mix(features.mean(_PLANE)[:, None]).sigmoid()
        return features * gates[:, 0, :, None, None]


class ShuffleAttention(nn.Module):
    """Zhang and Yang 2021. In each group, one half is gated by channel and the other by place."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self._groups = math.gcd(channels // _MIN_GROUP, _MAX_GROUPS)
        shape = (2, channels // (2 * self._groups), 1, 1)
        self.weight, self.bias = nn.Parameter(torch.zeros(shape)), nn.Parameter(torch.ones(shape))

    def forward(self, features: Tensor) -> Tensor:
        batch, _, height, width = features.shape
        by_channel, by_place = features.reshape(batch, self._groups, 2, -1, height, width).unbind(2)
        centred = by_place - by_place.mean((3, 4), keepdim=True)
        normed = centred * (centred.square().mean((3, 4), keepdim=True) + 1e-5).rsqrt()
        means = by_channel.mean((3, 4), keepdim=True)
        halves = [
            by_channel * (self.weight[0] * means + self.bias[0]).sigmoid(),
            by_place * (self.weight[1] * normed + self.bias[1]).sigmoid(),
        ]
        gated = torch.stack(halves, 2).flatten(1, 3)
        return gated.reshape(batch, 2, -1, height, width).transpose(1, 2).flatten(1, 2)
