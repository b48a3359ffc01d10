"""Figures of merit, as pure functions."""

from collections.abc import Sequence

import numpy as np

from barncount.vision.arrays import Floats
from barncount.vision.boxes import match


def count_figures(counted: Sequence[int], labelled: Sequence[int]) -> dict[str, float]:
    """Count accuracy is 1 minus the mean of |counted - labelled| / labelled."""
    errors = np.subtract(counted, labelled)
    return {
        "count_accuracy": float(1 - np.mean(np.abs(errors) / np.maximum(labelled, 1))),
        "mae": float(np.abs(errors).mean()),
        "bias": float(errors.mean()),
    }


def ap50(found: Sequence[Floats], labelled: Sequence[Floats]) -> float:
    """COCO's 101-point average precision at IoU 0.5. Each picture's boxes come best first."""
    hits = np.concatenate([match(*pair) for pair in zip(found, labelled, strict=True)])
    hits = hits[np.argsort(-np.concatenate(found)[:, 4], kind="stable")]
    recall = hits.cumsum() / max(sum(map(len, labelled)), 1)
    precision = np.append(hits.cumsum() / np.arange(1, len(hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(recall, np.arange(101) / 100)].mean())
