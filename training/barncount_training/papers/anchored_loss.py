"""YOLOv5's assignment of pigs to anchors, and its loss for one class."""

import torch
from torch import Tensor
from torch.nn import functional

from barncount_training.designs import YoloDesign
from barncount_training.losses.formulas import complete_iou, focal_ciou, varifocal
from barncount_training.losses.labels import Labels

STRIDES = (8, 16, 32)
_LEVEL_WEIGHTS = (4, 1, 0.4)
_BOX_WEIGHT = 0.05
_MAX_RATIO = 4
_MIN_IN_VIEW = 0.2


def assign(boxes: Tensor, anchors: Tensor, stride: int, grid: tuple[int, int]) -> Tensor:
    """Rows of a box's index, a cell's row and column, and an anchor. `grid` is columns and rows."""
    ratios = (boxes[:, None, 2:] - boxes[:, None, :2]) / anchors
    fits = ratios.maximum(1 / ratios).amax(2) < _MAX_RATIO
    middles = (boxes[:, :2] + boxes[:, 2:]) / (2 * stride)
    towards = torch.where(middles.frac() < 0.5, -1, 1)
    # The centre's cell, and its nearer neighbour along each axis.
    moves = torch.tensor([[0, 0], [1, 0], [0, 1]], device=boxes.device)
    cells = middles.long()[:, None] + towards[:, None] * moves
    on_grid = ((cells >= 0) & (cells < torch.tensor(grid, device=boxes.device))).all(2)
    box, cell, anchor = torch.nonzero(on_grid[:, :, None] & fits[:, None]).T
    column, row = cells[box, cell].T
    return torch.stack([box, row, column, anchor], 1)


def anchored_loss(
    boxes: list[Tensor],
    logits: list[Tensor],
    anchors: Tensor,
    labels: Labels,
    design: YoloDesign,
) -> Tensor:
    """Each level's maps are batch by rows by columns by anchors."""
    device = anchors.device
    pigs = labels.only(labels.boxes[:, 4] >= _MIN_IN_VIEW)
    goals = pigs.boxes[:, :4]
    total = torch.zeros((), device=device)
    for level, stride in enumerate(STRIDES):
        rows, columns = logits[level].shape[1:3]
        goal, *cell = assign(goals, anchors[level], stride, (columns, rows)).T
        places = (pigs.crops[goal], *cell)
        iou, box_loss = complete_iou(boxes[level][places], goals[goal])
        quality = (1 - box_loss.detach()).clamp(min=0)
        if design.focal_ciou:
            box_loss = focal_ciou(iou, box_loss)
        # Where two pigs claim one anchor, the better fit is its target.
        order = torch.arange(logits[level].numel(), device=device).view_as(logits[level])
        target = torch.zeros_like(order, dtype=quality.dtype)
        target.view(-1).scatter_reduce_(0, order[places], quality, "amax")
        known = labels.known_cells(stride)
        objectness = _objectness(logits[level], target, design) * (known[..., None] | (target > 0))
        total = total + _BOX_WEIGHT * box_loss.sum() / max(len(box_loss), 1)
        total = total + design.objectness * _LEVEL_WEIGHTS[level] * objectness.mean()
    return total * len(labels.known)


def _objectness(logits: Tensor, target: Tensor, design: YoloDesign) -> Tensor:
    if design.varifocal:  # With one class there is no class loss for it to replace.
        return varifocal(logits, target)
    return functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
