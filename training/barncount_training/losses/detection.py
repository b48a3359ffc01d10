"""Anchor-free assignment, and the losses on a detector's boxes and its two scores."""

import torch
from torch import Tensor
from torch.nn import functional

from barncount.inference.record import Settings
from barncount_training.losses.formulas import complete_iou, plain_iou, varifocal
from barncount_training.losses.grid import box_offsets, cell_centres
from barncount_training.losses.labels import Labels

_CELLS_PER_ANIMAL = 7
_MIN_IN_VIEW = 0.3
_MAX_CANDIDATES = 320
_MIN_IOU = 0.5


def detection_loss(
    boxes: Tensor, quality: Tensor, score: Tensor, labels: Labels, settings: Settings
) -> Tensor:
    """`quality` and `score` are logits."""
    centres = cell_centres(boxes).flatten(0, 1)
    boxes, quality, score = boxes.flatten(1, 2), quality.flatten(1), score.flatten(1)
    with torch.no_grad():
        in_view = labels.boxes[:, 4] >= _MIN_IN_VIEW
        pigs, slivers = labels.only(in_view), labels.only(~in_view)
        # A sliver at the crop's edge is neither a pig nor background.
        on_slivers = slivers.totals(_inside(*box_offsets(slivers.boxes, centres)).float())
        known = labels.known_cells().flatten(1) & (on_slivers == 0)
        pig, cell, fits = _assign(boxes, quality.sigmoid(), pigs, centres)
        overlap = torch.zeros_like(quality).index_put_((pigs.crops[pig], cell), fits)
        judged, hit = _verdicts(boxes, quality.sigmoid(), score.sigmoid(), pigs, settings)
        # A crop of many tiny pigs must not drown the others.
        animals = labels.totals(torch.ones_like(labels.boxes[:, :1]))
        weight = 30 / animals.clamp(min=30)
    box_weight = weight[pigs.crops[pig], 0] * fits.clamp(min=0.2)
    box = (complete_iou(boxes[pigs.crops[pig], cell], pigs.boxes[pig, :4])[1] * box_weight).sum()
    ranking = (varifocal(quality, overlap) * weight * (known | (overlap > 0))).sum()
    verdict = functional.binary_cross_entropy_with_logits(
        score, hit.float(), weight * (judged & (known | hit)), reduction="sum"
    )
    herd = (weight * animals).sum().clamp(min=1)
    loss: Tensor = (2.5 * box + ranking) / box_weight.sum().clamp(min=1) + 0.7 * verdict / herd
    return loss


def _inside(x: Tensor, y: Tensor) -> Tensor:
    return (x.abs() < 1) & (y.abs() < 1)


def _assign(boxes: Tensor, quality: Tensor, pigs: Labels, centres: Tensor) -> tuple[Tensor, ...]:
    """Pairs of a pig and a cell, with their IoU. A pig takes the cells that fit it best."""
    overlaps = plain_iou(boxes[pigs.crops], pigs.boxes[:, None, :4]).clamp(min=0.02)
    x, y = box_offsets(pigs.boxes, centres)
    nearness = _inside(x, y) * (-2 * (x**2 + y**2)).exp()
    fit = nearness * overlaps**3 * (quality + 0.01).sqrt()[pigs.crops]
    best = fit.topk(_CELLS_PER_ANIMAL, 1).values
    # Relative to each pig's best, so that a hard pig keeps cells beside an easy one.
    claims = (fit >= best[:, -1:]) * fit / best[:, :1].clamp(min=1e-20)
    pig, cell = torch.nonzero(pigs.winners(claims), as_tuple=True)
    return pig, cell, overlaps[pig, cell]


def _verdicts(
    boxes: Tensor, quality: Tensor, score: Tensor, pigs: Labels, settings: Settings
) -> tuple[Tensor, Tensor]:
    """The cells whose boxes survive suppression, and those of them that find a pig of their own."""
    likely = int((quality > settings.min_quality).sum(1).max())
    ranks, cells = quality.topk(min(max(likely, 1), _MAX_CANDIDATES), 1)
    found = boxes.gather(1, cells[..., None].expand(-1, -1, 4))
    survivors = survivors_of(found, ranks > settings.min_quality, settings.max_iou)
    merits = survivors * (quality * score).gather(1, cells).clamp(min=1e-20)
    overlaps = plain_iou(found[pigs.crops], pigs.boxes[:, None, :4])
    overlaps *= (overlaps >= _MIN_IOU) & survivors[pigs.crops]
    hits = torch.zeros_like(survivors)
    for _ in range(2):  # A box that loses its pig to a better one may still fit a neighbour.
        offers = pigs.winners(overlaps) * merits[pigs.crops]
        taken = (offers > 0) & (offers == offers.amax(1, keepdim=True))
        hits |= pigs.totals(taken.float()) > 0
        overlaps *= ~(taken.any(1, keepdim=True) | hits[pigs.crops])
    nothing = torch.zeros_like(quality, dtype=torch.bool)
    return nothing.scatter(1, cells, survivors), nothing.scatter(1, cells, hits)


def survivors_of(boxes: Tensor, offered: Tensor, max_iou: float) -> Tensor:
    """Greedy suppression in every crop at once (Zheng et al. 2021). The boxes come best first."""
    clashes = (plain_iou(boxes[:, :, None], boxes[:, None]) > max_iou).float().triu(1)
    kept, before = offered, ~offered
    while not torch.equal(kept, before):
        kept, before = offered & ((kept.float()[:, None] @ clashes)[:, 0] == 0), kept
    return kept
