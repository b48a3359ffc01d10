"""Where animals are and how large, from which the runtime chooses a picture's scale."""

import torch
from torch import Tensor
from torch.nn import functional

from barncount.inference.cells import COVER, SIZE
from barncount_training.losses.grid import box_offsets, cell_centres
from barncount_training.losses.labels import Labels

_UNIT = 40


def decode_scale(raw: Tensor) -> Tensor:
    return torch.stack([raw[..., COVER].sigmoid(), raw[..., SIZE].clamp(max=4).exp() * _UNIT], 3)


def scale_loss(raw: Tensor, labels: Labels) -> Tensor:
    sizes = _sizes(labels, cell_centres(raw).flatten(0, 1)).view(raw.shape[:3])
    covered = (sizes > 0).float()
    cover = functional.binary_cross_entropy_with_logits(
        raw[..., COVER], covered, labels.known_cells().float()
    )
    errors = covered * (raw[..., SIZE] - (sizes.clamp(min=1) / _UNIT).log()).abs()
    return 2 * cover + errors.sum() / covered.sum().clamp(min=1)


def _sizes(labels: Labels, centres: Tensor) -> Tensor:
    """The whole size of the nearest animal whose ellipse covers each cell, or 0."""
    boxes = labels.boxes
    x, y = box_offsets(boxes, centres)
    sizes = ((boxes[:, 2:4] - boxes[:, :2]).prod(1) / boxes[:, 4]).sqrt()
    return labels.totals(labels.winners(1 - x**2 - y**2) * sizes[:, None])
