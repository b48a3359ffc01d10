"""Join what several passes saw of one picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from barncount.vision.arrays import Floats
from barncount.vision.boxes import ious, suppress_overlaps

_SAME_PIG = 0.65


def rescored(pigs: Floats, own_threshold: float, threshold: float) -> Floats:
    """Bend one model's scores so that its threshold falls on another's."""
    scores = np.interp(pigs[:, 4], (0, own_threshold, 1), (0, threshold, 1))
    return np.column_stack([pigs[:, :4], scores])


def merge_pigs(passes: Sequence[Floats]) -> Floats:
    """Suppression picks the pigs, as in IO-YOLOv5. Each then gets the passes' mean box and score.

    With its best score instead, one pass's false box would count, and more passes would count more.
    """
    if len(passes) == 1:
        return passes[0]
    pool = np.concatenate(passes)
    pigs = pool[suppress_overlaps(pool, pool[:, 4], _SAME_PIG)]
    totals = np.zeros_like(pigs)
    for found in passes:
        votes = np.zeros_like(pigs)
        for box in found[::-1]:  # Best last, so that it is the pass's vote.
            votes[ious(box[None], pigs).argmax()] = (*box[:4] * box[4], box[4])
        totals += votes
    totals = totals[totals[:, 4] > 0]
    merged = np.column_stack([totals[:, :4] / totals[:, 4:], totals[:, 4] / len(passes)])
    return merged[np.argsort(-merged[:, 4], kind="stable")]


def mean_density(passes: Sequence[Floats]) -> Floats:
    """On the first pass's grid. No map's sum changes as it is resized."""
    if len(passes) == 1:
        return passes[0]
    total = np.zeros_like(passes[0])
    for density in passes:
        resized = cv2.resize(density, total.shape[::-1], interpolation=cv2.INTER_AREA)
        total += resized * density.sum() / max(resized.sum(), 1e-9)
    return total / len(passes)
