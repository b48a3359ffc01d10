"""Where animals are and how large, from which the runtime chooses a picture's scale."""

import torch
from torch import Tensor
from torch.nn import functional

from barncount.inference.cells import COVER, SIZE
from barncount_training.augment.scene import Scene
from barncount_training.losses.grid import box_offsets, cell_centres, known_cells

_UNIT = 40


def decode_scale(raw: Tensor) -> Tensor:
    return torch.stack([raw[..., COVER].sigmoid(), raw[..., SIZE].clamp(max=4).exp() * _UNIT], 3)


def scale_loss(raw: Tensor, scenes: list[Scene]) -> Tensor:
    centres = cell_centres(raw).flatten(0, 1)
    sizes = torch.stack([_sizes(scene, centres) for scene in scenes]).view(raw.shape[:3])
    covered = sizes > 0
    known = torch.stack([known_cells(scene, raw.device) for scene in scenes])
    cover = functional.binary_cross_entropy_with_logits(
        raw[..., COVER], covered.float(), known.float()
    )
    errors = raw[..., SIZE][covered] - (sizes[covered] / _UNIT).log()
    return 2 * cover + errors.abs().sum() / max(len(errors), 1)


def _sizes(scene: Scene, centres: Tensor) -> Tensor:
    """The whole size of the nearest animal whose ellipse covers each cell, or 0."""
    if not len(scene.boxes):
        return torch.zeros_like(centres[:, 0])
    boxes = torch.as_tensor(scene.boxes, device=centres.device)
    x, y = box_offsets(boxes, centres)
    distance, nearest = (x**2 + y**2).min(0)
    sizes = ((boxes[:, 2:4] - boxes[:, :2]).prod(1) / boxes[:, 4]).sqrt()
    return sizes[nearest] * (distance <= 1)
