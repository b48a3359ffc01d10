"""The papers' losses, for each pair of a prediction and its target."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_EPSILON = 1e-7


def complete_iou(found: Tensor, goal: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the CIoU loss of Zheng et al. 2020. YOLOv5-SA-FC misprints its v and alpha."""
    (low, high), (goal_low, goal_high) = found.chunk(2, -1), goal.chunk(2, -1)
    sides, goal_sides = high - low, goal_high - goal_low
    shared = (high.minimum(goal_high) - low.maximum(goal_low)).clamp(min=0).prod(-1)
    iou = shared / (sides.prod(-1) + goal_sides.prod(-1) - shared + _EPSILON)
    diagonal = (high.maximum(goal_high) - low.minimum(goal_low)).square().sum(-1)
    distance = ((low + high - goal_low - goal_high) / 2).square().sum(-1)
    turn = torch.atan2(*goal_sides.unbind(-1)) - torch.atan2(*(sides + _EPSILON).unbind(-1))
    v = 4 / math.pi**2 * turn**2
    alpha = (v / (1 - iou + v + _EPSILON)).detach()
    return iou, 1 - iou + distance / (diagonal + _EPSILON) + alpha * v


def focal_ciou(iou: Tensor, ciou_loss: Tensor) -> Tensor:
    """The weight has no gradient, or a box would do best to miss its target."""
    return iou.detach().sqrt() * ciou_loss


def varifocal(logits: Tensor, quality: Tensor) -> Tensor:
    """Zhang et al. 2021: cross-entropy against IoU, with easy background weighed down."""
    weight = torch.where(quality > 0, quality, 0.75 * logits.detach().sigmoid() ** 2)
    return functional.binary_cross_entropy_with_logits(logits, quality, weight, reduction="none")
