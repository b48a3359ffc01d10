"""The building blocks of YOLOv5, IO-YOLOv5 and YOLOv7-tiny."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from barncount_training.papers.yolo.attention import simam


class Conv(nn.Sequential):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        dilation: int = 1,
        groups: int = 1,
        activation: nn.Module | None = None,
    ) -> None:
        padding = dilation * (kernel - 1) // 2
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False),
            nn.BatchNorm2d(outputs),
            activation or nn.SiLU(),
        )


def leaky_conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> Conv:
    return Conv(inputs, outputs, kernel, stride, activation=nn.LeakyReLU(0.1, inplace=True))


def join(*maps: Tensor) -> Tensor:
    return torch.cat(maps, 1)


def doubled(features: Tensor) -> Tensor:
    larger: Tensor = functional.interpolate(features, scale_factor=2)
    return larger


def pyramid(features: Tensor) -> Tensor:
    """The features beside their maxima over 5, 9 and 13 cells, by three poolings of 5 in a row."""
    maps = [features]
    for _ in range(3):
        maps.append(functional.max_pool2d(maps[-1], 5, 1, 2))
    return join(*maps)


class C3(nn.Module):
    """Half of the channels pass through bottlenecks, and half go round them."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, shortcut: bool = True) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.bypass = Conv(inputs, half), Conv(inputs, half)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(Conv(half, half), Conv(half, half, 3)) for _ in range(depth)
        )
        self.fuse, self._shortcut = Conv(outputs, outputs), shortcut

    def forward(self, features: Tensor) -> Tensor:
        path = self.enter(features)
        for bottleneck in self.bottlenecks:
            path = path + bottleneck(path) if self._shortcut else bottleneck(path)
        fused: Tensor = self.fuse(join(path, self.bypass(features)))
        return fused


class Sppf(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter, self.fuse = Conv(channels, channels // 2), Conv(2 * channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        fused: Tensor = self.fuse(pyramid(self.enter(features)))
        return fused


class GhostConv(nn.Module):
    """Han et al. 2020: half of the channels by convolution, and half from those, depthwise."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1) -> None:
        super().__init__()
        half = outputs // 2
        self.primary, self.ghosts = Conv(inputs, half, kernel), Conv(half, half, 5, groups=half)

    def forward(self, features: Tensor) -> Tensor:
        primary = self.primary(features)
        return join(primary, self.ghosts(primary))


class Gsppfc(nn.Module):
    """Cascaded pooling inside a cross-stage split.

    The paper's text leaves the convolutions around the pooling open. These are our choice.
    """

    def __init__(self, channels: int, ghost: bool) -> None:
        super().__init__()
        conv: Callable[[int, int, int], nn.Module] = GhostConv if ghost else Conv
        self.before = nn.Sequential(*(conv(channels, channels, kernel) for kernel in (1, 3, 1)))
        self.after = nn.Sequential(conv(4 * channels, channels, 1), conv(channels, channels, 3))
        self.bypass, self.fuse = conv(channels, channels, 1), conv(2 * channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        pooled = self.after(pyramid(self.before(features)))
        fused: Tensor = self.fuse(join(pooled, self.bypass(features)))
        return fused


class Sarfb(nn.Module):
    """Halves the resolution by a plain branch and a wider, dilated one.

    The paper's text gives no kernel sizes. These are our choice, and meet its parameter count.
    """

    def __init__(self, inputs: int, outputs: int, with_simam: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.plain = Conv(inputs, half, 3, 2)
        self.dilated = nn.Sequential(Conv(inputs, half, 5, 2), Conv(half, half, 3, dilation=2))
        self.fuse = Conv(outputs, outputs, activation=nn.Identity())
        self._with_simam = with_simam

    def forward(self, features: Tensor) -> Tensor:
        fused = self.fuse(join(self.plain(features), self.dilated(features)))
        return functional.silu(simam(fused) if self._with_simam else fused)


class Elan(nn.Module):
    """Two 1x1 convolutions side by side, one of them continued by two 3x3s, and all four fused."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.bypass, self.enter = leaky_conv(inputs, half), leaky_conv(inputs, half)
        self.first, self.second = leaky_conv(half, half, 3), leaky_conv(half, half, 3)
        self.fuse = leaky_conv(4 * half, outputs)

    def forward(self, features: Tensor) -> Tensor:
        entered = self.enter(features)
        first = self.first(entered)
        fused: Tensor = self.fuse(join(self.second(first), first, entered, self.bypass(features)))
        return fused


class CrossStagePooling(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.enter, self.bypass = leaky_conv(inputs, outputs), leaky_conv(inputs, outputs)
        self.after, self.fuse = leaky_conv(4 * outputs, outputs), leaky_conv(2 * outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        pooled = self.after(pyramid(self.enter(features)))
        fused: Tensor = self.fuse(join(pooled, self.bypass(features)))
        return fused
