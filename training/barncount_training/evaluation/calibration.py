"""Choose a model's threshold or gain, and judge its int8 twin, on the pictures set aside."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from barncount.inference.record import Metrics, Record, Settings
from barncount_training.evaluation.metrics import count_figures
from barncount_training.evaluation.predictions import Prediction

_PRIOR_BIRDS = 300
_TOLERANCE = 0.01
_THRESHOLDS = np.arange(5, 91) / 100
_PULL_OF_A_PARENT, _PULL_OF_A_GUESS = 15, 1.5


def calibrate(sources: Sequence[Sequence[Prediction]], record: Record) -> Settings:
    """The threshold or gain that counts these pictures best, each source weighing the same."""
    if record.species == "chicken":
        usable = [p for source in sources for p in source if p.usable]
        labelled, seen = sum(len(p.example.boxes) for p in usable), sum(p.birds for p in usable)
        # Drawn towards 1, as a few pictures say little about a bias.
        gain = (labelled + _PRIOR_BIRDS) / (seen + _PRIOR_BIRDS)
        return replace(record.settings, gain=round(gain, 3))
    choices = [replace(record.settings, min_score=score) for score in _THRESHOLDS.tolist()]
    accuracies = [np.mean([_accuracy(source, choice) for source in sources]) for choice in choices]
    # The middle of the best plateau, not a lucky spike.
    window = np.hanning(15)
    smooth = np.convolve(np.pad(accuracies, 7, "edge"), window / window.sum(), "valid")
    # The fewer the pictures, the more it stays where it was.
    pull = (_PULL_OF_A_PARENT if record.parent else _PULL_OF_A_GUESS) / sum(map(len, sources))
    return choices[int((smooth - pull * (_THRESHOLDS - record.settings.min_score) ** 2).argmax())]


def as_accurate(candidate: Metrics, reference: Metrics) -> bool:
    """Whether the mean over the sources falls short by no more than the tolerance."""
    return all(
        np.mean(
            [candidate[source].get(name, 0) - row.get(name, 0) for source, row in reference.items()]
        )
        >= -_TOLERANCE
        for name in ("count_accuracy", "ap50")
    )


def _accuracy(predictions: Sequence[Prediction], settings: Settings) -> float:
    counted = [p.recounted(settings).count for p in predictions]
    return count_figures(counted, [len(p.example.boxes) for p in predictions])["count_accuracy"]
