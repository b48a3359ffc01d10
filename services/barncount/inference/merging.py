"""Join what several passes saw of one picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from barncount.vision.arrays import Floats
from barncount.vision.boxes import ious, suppress_overlaps


def rescored(pigs: Floats, own_threshold: float, threshold: float) -> Floats:
    """Bend the scores so that one threshold falls on another."""
    scores = np.interp(pigs[:, 4], (0, own_threshold, 1), (0, threshold, 1))
    return np.column_stack([pigs[:, :4], scores])


def merge_pigs(passes: Sequence[Floats], max_iou: float, threshold: float) -> Floats:
    """As many boxes reach the threshold as did in the mean pass.

    IO-YOLOv5 stops at suppression, which counts every pass's false boxes. A mean score alone would
    count too few, as the passes differ on the hard pigs.
    """
    if len(passes) == 1:
        return passes[0]
    merged = _vote(passes, max_iou)
    count = round(float(np.mean([(found[:, 4] >= threshold).sum() for found in passes])))
    if count == (merged[:, 4] >= threshold).sum():
        return merged
    scores = np.concatenate([[1], merged[:, 4], [0]])
    cut = min(count, len(merged))
    return rescored(merged, float(scores[cut : cut + 2].mean()), threshold)


def _vote(passes: Sequence[Floats], max_iou: float) -> Floats:
    """Suppression picks the pigs, and each gets the passes' mean box and score. Best first."""
    pool = np.concatenate(passes)
    pigs = pool[suppress_overlaps(pool, pool[:, 4], max_iou)]
    totals = np.zeros_like(pigs)
    for found in filter(len, passes):
        blocks = np.array_split(found, len(found) // 256 + 1)
        nearest = np.concatenate([ious(block, pigs).argmax(axis=1) for block in blocks])
        chosen, best = np.unique(nearest, return_index=True)
        totals[chosen] += np.column_stack([found[best, :4] * found[best, 4:], found[best, 4]])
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
