"""Depthwise convolution whose gradients stay on oneDNN's fast CPU kernels.

oneDNN has no fast weight gradient for a depthwise kernel over 3 wide, nor a fast strided
backward pass in bfloat16, and its fallback takes most of a training step. The results are
those of `nn.Conv2d`.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class DepthwiseConv(nn.Conv2d):
    def __init__(self, channels: int, kernel: int, stride: int = 1) -> None:
        super().__init__(channels, channels, kernel, stride, kernel // 2, 1, channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu) or self.kernel_size + self.stride == (3, 3, 1, 1):
            return super().forward(input)
        dtype = input.dtype if self.stride == (1, 1) else torch.float32
        with torch.autocast("cpu", enabled=False):
            output: Tensor = _Convolve.apply(input.to(dtype), self.weight.to(dtype), self.stride[0])
        return output.to(input.dtype)


def speed_up_depthwise(module: nn.Module) -> None:
    for name, child in list(module.named_modules()):
        if isinstance(child, nn.Conv2d) and child.groups > 1:
            fast = DepthwiseConv(child.groups, child.kernel_size[0], child.stride[0])
            fast.weight = child.weight
            module.set_submodule(name, fast)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.stride = stride
        return functional.conv2d(
            features, weight, None, stride, weight.shape[3] // 2, 1, len(weight)
        )

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (features, weight), stride = ctx.saved_tensors, ctx.stride
        gradient = gradients[0].contiguous(memory_format=torch.channels_last)
        kernel, pad = weight.shape[3], weight.shape[3] // 2

        def backward(inputs: Tensor, weights: Tensor, padding: int, which: int) -> Tensor:
            geometry = ([stride] * 2, [padding] * 2, [1, 1], False, [0, 0], len(weight))
            wanted = [which == 0, which == 1, False]
            result: Tensor = torch.ops.aten.convolution_backward(
                gradient, inputs, weights, None, *geometry, wanted
            )[which]
            return result

        # The weight gradient comes in strips three columns wide, each from a shifted input.
        of_weight = torch.empty_like(weight)
        below = (gradient.shape[2] - 1) * stride + kernel - features.shape[2] - pad
        spare = (gradient.shape[3] - 1) * stride + 3 - features.shape[3]
        for column in range(0, kernel - 2, 2):
            shifted = functional.pad(features, (pad - column, spare - pad + column, pad, below))
            of_weight[..., column : column + 3] = backward(shifted, weight[..., :3].clone(), 0, 1)
        return backward(features, weight, pad, 0), of_weight, None
