"""Anchor-free assignment, and the losses on a detector's boxes and its two scores."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, complete_box_iou_loss

from barncount.inference.record import Settings
from barncount.vision.boxes import match, suppress_overlaps
from barncount_training.augment.scene import Scene
from barncount_training.losses.formulas import varifocal
from barncount_training.losses.grid import box_offsets, cell_centres, known_cells

_CELLS_PER_ANIMAL = 7
_MIN_IN_VIEW = 0.3


def detection_loss(
    boxes: Tensor, quality: Tensor, score: Tensor, scenes: list[Scene], settings: Settings
) -> Tensor:
    """`quality` and `score` are logits."""
    centres = cell_centres(boxes).flatten(0, 1)
    boxes, quality, score = boxes.flatten(1, 2), quality.flatten(1), score.flatten(1)
    with torch.no_grad():
        targets = [
            _targets(boxes[i], quality[i].sigmoid(), score[i].sigmoid(), scene, centres, settings)
            for i, scene in enumerate(scenes)
        ]
        goal, overlap, known, judged, hit = (torch.stack(t) for t in zip(*targets, strict=True))
        # A crop of many tiny pigs must not drown the others.
        animals = torch.tensor([[len(scene.boxes)] for scene in scenes], device=boxes.device)
        weight = (30 / animals.clamp(min=30)).expand_as(overlap)
    positive = overlap > 0
    box_weight = (weight * overlap.clamp(min=0.2))[positive]
    box = (complete_box_iou_loss(boxes[positive], goal[positive]) * box_weight).sum()
    ranking = (varifocal(quality, overlap) * weight * (known | positive)).sum()
    verdict = functional.binary_cross_entropy_with_logits(
        score, hit.float(), weight * judged, reduction="sum"
    )
    pigs = (weight[:, :1] * animals).sum().clamp(min=1)
    loss: Tensor = (2.5 * box + ranking) / box_weight.sum().clamp(min=1) + 0.7 * verdict / pigs
    return loss


def _targets(
    boxes: Tensor, quality: Tensor, score: Tensor, scene: Scene, centres: Tensor, settings: Settings
) -> tuple[Tensor, ...]:
    labels = torch.as_tensor(scene.boxes, device=boxes.device)
    in_view = labels[:, 4] >= _MIN_IN_VIEW
    animals = labels[in_view, :4]
    x, y = box_offsets(labels[~in_view], centres)
    # A sliver at the crop's edge is neither a pig nor background.
    known = known_cells(scene, boxes.device).flatten() & ~((x.abs() < 1) & (y.abs() < 1)).any(0)
    goal, overlap = _assign(boxes, quality, animals, centres)

    candidates = torch.nonzero(quality > settings.min_quality)[:, 0]
    found, ranks = boxes[candidates].cpu().numpy(), quality[candidates].cpu().numpy()
    survivors = candidates[suppress_overlaps(found, ranks, settings.max_iou)]
    survivors = survivors[(quality * score)[survivors].argsort(descending=True)]
    hit, judged = torch.zeros_like(known), torch.zeros_like(known)
    hits = match(boxes[survivors].cpu().numpy(), animals.cpu().numpy())
    hit[survivors], judged[survivors] = torch.as_tensor(hits, device=boxes.device), True
    return goal, overlap, known, judged & (known | hit), hit


def _assign(
    boxes: Tensor, quality: Tensor, animals: Tensor, centres: Tensor
) -> tuple[Tensor, Tensor]:
    """Each cell's animal and its IoU with it, or 0. An animal takes the cells that fit it best."""
    if not len(animals):
        return torch.zeros_like(boxes), torch.zeros_like(quality)
    overlaps = box_iou(animals, boxes).clamp(min=0.02)
    x, y = box_offsets(animals, centres)
    inside = (x.abs() < 1) & (y.abs() < 1)
    fit = inside * overlaps**3 * (quality + 0.01).sqrt() * (-2 * (x**2 + y**2)).exp()
    chosen = inside & (fit >= fit.topk(_CELLS_PER_ANIMAL, 1).values[:, -1:])
    # Relative to each animal's best, so that a hard animal keeps cells beside an easy one.
    claim, owner = (chosen * fit / fit.amax(1, keepdim=True).clamp(min=1e-20)).max(0)
    return animals[owner], overlaps.gather(0, owner[None])[0] * (claim > 0)
