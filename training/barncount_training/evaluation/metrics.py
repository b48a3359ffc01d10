"""Figures of merit, as pure functions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from barncount.vision.arrays import Floats
from barncount.vision.boxes import match


def count_figures(counted: Sequence[int], labelled: Sequence[int]) -> dict[str, float]:
    """NAE is the mean of |counted - labelled| / labelled, and count accuracy is 1 minus that."""
    errors = np.subtract(counted, labelled)
    nae = float(np.mean(np.abs(errors) / np.maximum(labelled, 1)))
    return {
        "count_accuracy": 1 - nae,
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.square(errors).mean())),
        "nae": nae,
        "bias": float(errors.mean()),
    }


def match_figures(counted: Sequence[Floats], labelled: Sequence[Floats]) -> dict[str, float]:
    """Of the boxes that count, at IoU 0.5."""
    hits = sum(int(match(*pair).sum()) for pair in zip(counted, labelled, strict=True))
    found, wanted = sum(map(len, counted)), sum(map(len, labelled))
    return {
        "precision": hits / max(found, 1),
        "recall": hits / max(wanted, 1),
        "f1": 2 * hits / max(found + wanted, 1),
    }


def average_precision(
    found: Sequence[Floats], labelled: Sequence[Floats], min_iou: float = 0.5
) -> float:
    """COCO's 101-point average precision. Each picture's boxes come best first."""
    hits = np.concatenate([match(*pair, min_iou) for pair in zip(found, labelled, strict=True)])
    return area_under_curve(hits, np.concatenate(found)[:, 4], sum(map(len, labelled)))


def area_under_curve(hits: NDArray[np.bool_], scores: Floats, animals: int) -> float:
    """The average precision of boxes that are already matched with the labels."""
    hits = hits[np.argsort(-scores, kind="stable")]
    recall = hits.cumsum() / max(animals, 1)
    precision = np.append(hits.cumsum() / np.arange(1, len(hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(recall, np.arange(101) / 100)].mean())


def ap_figures(found: Sequence[Floats], labelled: Sequence[Floats]) -> dict[str, float]:
    by_iou = [average_precision(found, labelled, percent / 100) for percent in range(50, 100, 5)]
    return {"ap50": by_iou[0], "ap50_95": float(np.mean(by_iou))}
