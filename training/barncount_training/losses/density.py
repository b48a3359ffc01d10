"""A density target that sums to its birds, and a loss that cares for local counts."""

import torch
from torch import Tensor
from torch.nn import functional

from barncount.inference.cells import STRIDE
from barncount_training.losses.labels import Labels

_WINDOWS = (3, 6, 12)


def masses(boxes: Tensor) -> Tensor:
    """Labellers count a bird that is half in view and skip a sliver; between them it ramps up."""
    return ((boxes[:, 4:] - 0.15) / 0.35).clamp(0, 1)


def density_target(labels: Labels, rows: int, columns: int) -> Tensor:
    """A Gaussian for each bird, normalised on the map so that no border takes any of it."""
    boxes = labels.boxes
    middles = (boxes[:, :2] + boxes[:, 2:4]) / (2 * STRIDE)
    sigmas = ((boxes[:, 2:4] - boxes[:, :2]) / (5 * STRIDE)).clamp(min=0.45)

    def profile(axis: int, length: int) -> Tensor:
        offsets = torch.arange(length, device=boxes.device) + 0.5 - middles[:, axis, None]
        return (-0.5 * (offsets / sigmas[:, axis, None]) ** 2).softmax(1)

    return labels.totals(
        (masses(boxes) * profile(1, rows))[..., None] * profile(0, columns)[:, None]
    )


def density_loss(density: Tensor, labels: Labels) -> Tensor:
    """Poisson deviance, which is unbiased and drives empty floor to zero, and L1 on window sums."""
    known = labels.known_cells()
    target = density_target(labels, *density.shape[1:]) * known
    density = density * known
    deviance = density - target + target * ((target + 1e-7) / (density + 1e-7)).log()
    errors = deviance.sum((1, 2))
    for window in _WINDOWS:
        sums = functional.avg_pool2d(
            (density - target)[:, None], window, ceil_mode=True, divisor_override=1
        )
        errors = errors + 0.5 * sums.abs().sum((1, 2, 3))
    # A crop of many tiny birds must not drown the others.
    weights = (target.sum((1, 2)) + 10).rsqrt()
    return (errors * weights).mean() / 3
