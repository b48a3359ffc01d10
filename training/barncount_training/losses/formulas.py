"""Overlaps and losses, for each pair of a prediction and its target."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_EPSILON = 1e-7


def plain_iou(first: Tensor, second: Tensor) -> Tensor:
    """The boxes lie along the last axis, and the other axes broadcast."""
    (x1, y1, x2, y2), (left, top, right, bottom) = first.unbind(-1), second.unbind(-1)
    width, height = x2.minimum(right) - x1.maximum(left), y2.minimum(bottom) - y1.maximum(top)
    shared = width.clamp(min=0) * height.clamp(min=0)
    return shared / ((x2 - x1) * (y2 - y1) + ((right - left) * (bottom - top) + _EPSILON) - shared)


def complete_iou(found: Tensor, goal: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the CIoU loss of Zheng et al. 2020. YOLOv5-SA-FC misprints its v and alpha."""
    (low, high), (goal_low, goal_high) = found.chunk(2, -1), goal.chunk(2, -1)
    sides, goal_sides = high - low, goal_high - goal_low
    iou = plain_iou(found, goal)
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
