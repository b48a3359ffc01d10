"""A batch's labels as flat tensors, so that a loss needs no loop over its crops."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from barncount.inference.cells import STRIDE
from barncount_training.augment.scene import Scene


class Labels(NamedTuple):
    boxes: Tensor
    """The animals of all crops: x1, y1, x2, y2, and the share that is in view."""
    crops: Tensor
    """The crop that each animal is in."""
    known: Tensor
    """Crops by height by width: False where an unlabelled animal may be."""
    occluded: Tensor
    """Rows of a crop, x1, y1, x2 and y2, for DFCCNet's occlusion term."""
    gaps: Tensor
    """Each crop's `Scene.gap`."""

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> Self:
        occluded = [(crop, *box) for crop, scene in enumerate(scenes) for box in scene.occluded]
        return cls(
            torch.as_tensor(np.concatenate([scene.boxes for scene in scenes])),
            torch.repeat_interleave(torch.tensor([len(scene.boxes) for scene in scenes])),
            torch.as_tensor(np.stack([scene.known for scene in scenes]) > 0),
            torch.tensor(occluded, dtype=torch.long).view(-1, 5),
            torch.tensor([scene.gap for scene in scenes], dtype=torch.float32),
        )

    def to(self, device: torch.device) -> Self:
        return type(self)(*(each.to(device, non_blocking=True) for each in self))

    def only(self, chosen: Tensor) -> Self:
        return self._replace(boxes=self.boxes[chosen], crops=self.crops[chosen])

    def known_cells(self, stride: int = STRIDE) -> Tensor:
        return self.known[:, stride // 2 :: stride, stride // 2 :: stride]

    def totals(self, values: Tensor) -> Tensor:
        """From a value for each animal to their sum in each crop."""
        return values.new_zeros(len(self.known), *values.shape[1:]).index_add_(
            0, self.crops, values
        )

    def winners(self, claims: Tensor) -> Tensor:
        """`claims` is animals by places. True for the one with the highest at a place of its crop.

        A claim of 0 or less never wins, and the later animal wins a tie.
        """
        crops = self.crops[:, None].expand_as(claims)

        def is_highest(values: Tensor) -> Tensor:
            highest = values.new_zeros(len(self.known), values.shape[1])
            return values == highest.scatter_reduce_(0, crops, values, "amax")[self.crops]

        tied = is_highest(claims) & (claims > 0)
        return tied & is_highest(tied * torch.arange(len(claims), device=claims.device)[:, None])
