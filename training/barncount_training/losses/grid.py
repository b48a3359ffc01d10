"""Where a map's cells lie in its scene."""

import torch
from torch import Tensor

from barncount.inference.cells import STRIDE


def cell_centres(maps: Tensor) -> Tensor:
    """Rows by columns by (x, y), in pixels."""
    rows, columns = (torch.arange(n, device=maps.device) for n in (maps.shape[1], maps.shape[2]))
    y, x = torch.meshgrid(rows, columns, indexing="ij")  # The export mistakes "xy".
    return (torch.stack([x, y], 2) + 0.5) * STRIDE


def box_offsets(boxes: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's x and y from each box's middle, where 1 is the box's edge.

    A box smaller than a cell still reaches the nearest one.
    """
    halves = ((boxes[:, 2:4] - boxes[:, :2]) / 2).clamp(min=0.75 * STRIDE)
    middles = (boxes[:, 2:4] + boxes[:, :2]) / 2
    x, y = ((centres[:, axis] - middles[:, axis, None]) / halves[:, axis, None] for axis in (0, 1))
    return x, y
