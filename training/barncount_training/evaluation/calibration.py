"""Choose how a model counts, and judge its int8 twin, on the pictures set aside."""

import math
from collections.abc import Sequence
from itertools import product
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from barncount.inference.record import Metrics, Record, Settings
from barncount_training.evaluation.metrics import count_figures
from barncount_training.evaluation.predictions import Prediction

Sources: TypeAlias = Sequence[Sequence[Prediction]]

_PRIOR_BIRDS, _PRIOR_PICTURES = 300, 10
_TOLERANCE = 0.01
_THRESHOLDS = np.arange(5, 91) / 100
_SUMS_FROM, _USUAL_SUM_FROM = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3), 0.15
_FIRST_PIG_SCORES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_PULL_OF_A_PARENT, _PULL_OF_A_GUESS = 15, 1.5


def calibrate(sources: Sources, record: Record) -> Settings:
    """The settings that count these pictures best, each source weighing the same."""
    if record.species == "chicken":
        # A picture in which it saw no birds, or only false ones, says nothing about a factor.
        flocks = [p for source in sources for p in source if p.birds and len(p.example.boxes) > 1]
        labelled, seen = sum(len(p.example.boxes) for p in flocks), sum(p.birds for p in flocks)
        # Drawn towards 1, as a few pictures say little about a bias, however many birds they hold.
        prior = max(_PRIOR_BIRDS, _PRIOR_PICTURES * labelled / max(len(flocks), 1))
        gain = (labelled + prior) / (seen + prior)
        return replace(record.settings, gain=round(gain, 3))
    # The fewer the pictures, the more a setting stays where it was.
    pull = (_PULL_OF_A_PARENT if record.parent else _PULL_OF_A_GUESS) / sum(map(len, sources))
    best = [_best_threshold(sources, record.settings, pull)]
    if record.settings.animal_size:  # The papers' networks count by a threshold, as published.
        best.append(_best_sum(sources, record.settings, pull))
    if record.settings.summed_from is not None:  # In a tie it counts as it did before.
        best.reverse()
    return max(best, key=lambda settings: _accuracy(sources, settings))


def _best_threshold(sources: Sources, before: Settings, pull: float) -> Settings:
    choices = [replace(before, min_score=s, summed_from=None) for s in _THRESHOLDS.tolist()]
    accuracies = [_accuracy(sources, choice) for choice in choices]
    # The middle of the best plateau, not a lucky spike.
    window = np.hanning(15)
    smooth = np.convolve(np.pad(accuracies, 7, "edge"), window / window.sum(), "valid")
    return choices[int((smooth - pull * (_THRESHOLDS - before.min_score) ** 2).argmax())]


def _best_sum(sources: Sources, before: Settings, pull: float) -> Settings:
    def merit(choice: tuple[float, float]) -> float:
        moved = math.dist(choice, (before.summed_from or _USUAL_SUM_FROM, before.min_score))
        settings = replace(before, summed_from=choice[0], min_score=choice[1])
        return _accuracy(sources, settings) - pull * moved**2

    summed_from, min_score = max(product(_SUMS_FROM, _FIRST_PIG_SCORES), key=merit)
    return replace(before, summed_from=summed_from, min_score=min_score)


def as_accurate(candidate: Metrics, reference: Metrics) -> bool:
    """Whether the mean over the sources falls short by no more than the tolerance."""
    return all(
        np.mean(
            [candidate[source].get(name, 0) - row.get(name, 0) for source, row in reference.items()]
        )
        >= -_TOLERANCE
        for name in ("count_accuracy", "ap50")
    )


def _accuracy(sources: Sources, settings: Settings) -> float:
    def count(prediction: Prediction) -> int:
        """Where there are no animals, any sighting is one mistake."""
        counted = prediction.recounted(settings).count
        return counted if len(prediction.example.boxes) else min(counted, 1)

    figures = [
        count_figures(list(map(count, source)), [len(p.example.boxes) for p in source])
        for source in sources
    ]
    return float(np.mean([each["count_accuracy"] for each in figures]))
