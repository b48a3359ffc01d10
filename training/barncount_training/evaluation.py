"""Run a model over labelled pictures by the runtime's own path, then measure or calibrate it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from msgspec.structs import replace

from barncount.api.parallel import map_ahead
from barncount.errors import DatasetError, UnreadableError
from barncount.inference.counting import count_picture
from barncount.inference.engine import Engine
from barncount.inference.record import Metrics, Record, Settings
from barncount.vision.arrays import Floats
from barncount.vision.picture import Picture
from barncount_training.datasets.example import Example
from barncount_training.metrics import ap50, count_figures

_LOWEST_SCORE = 0.01
_PRIOR_BIRDS = 300
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Prediction:
    """What the model saw before its threshold or gain. An unusable picture saw nothing."""

    example: Example
    usable: bool
    boxes: Floats
    birds: float

    def count(self, settings: Settings) -> int:
        return int((self.boxes[:, 4] >= settings.min_score).sum()) + round(
            self.birds * settings.gain
        )


def predict(
    examples: Sequence[Example], engine: Engine, record: Record, threads: int | None = None
) -> Iterator[Prediction]:
    raw = replace(record, settings=replace(record.settings, min_score=_LOWEST_SCORE, gain=1))

    def one(example: Example) -> Prediction:
        try:
            result = count_picture(Picture.open(example.path), engine, raw)
        except UnreadableError as error:
            raise DatasetError(f"{example.path}: {error}") from error
        boxes = np.zeros((0, 5)) if result.boxes is None else result.boxes
        birds = 0 if result.density is None else float(result.density.sum())
        return Prediction(example, result.status == "ok", boxes, birds)

    return (made for _, made in map_ahead(one, examples, threads or cv2.getNumberOfCPUs()))


def measure(predictions: Sequence[Prediction], record: Record) -> dict[str, float]:
    figures = {
        "pictures": len(predictions),
        "unusable": sum(not p.usable for p in predictions),
        "animals": sum(len(p.example.boxes) for p in predictions),
        **_count_figures(predictions, record.settings),
    }
    if record.species == "pig":
        figures["ap50"] = ap50(
            [p.boxes for p in predictions], [p.example.boxes for p in predictions]
        )
    return {name: round(value, 4) for name, value in figures.items()}


def calibrate(sources: Sequence[Sequence[Prediction]], record: Record) -> Settings:
    """The threshold or gain that counts these pictures best, each source weighing the same."""
    if record.species == "chicken":
        usable = [p for source in sources for p in source if p.usable]
        labelled, seen = sum(len(p.example.boxes) for p in usable), sum(p.birds for p in usable)
        # Drawn towards 1, as a few pictures say little about a bias.
        gain = (labelled + _PRIOR_BIRDS) / (seen + _PRIOR_BIRDS)
        return replace(record.settings, gain=round(gain, 3))
    choices = [replace(record.settings, min_score=percent / 100) for percent in range(20, 76)]
    accuracies = [
        np.mean([_count_figures(source, choice)["count_accuracy"] for source in sources])
        for choice in choices
    ]
    # The middle of the best plateau, not a lucky spike.
    window = np.hanning(15)
    return choices[len(window) // 2 + int(np.convolve(accuracies, window, "valid").argmax())]


def as_accurate(candidate: Metrics, reference: Metrics) -> bool:
    """Whether the mean over the sources falls short by no more than the tolerance."""
    return all(
        np.mean(
            [candidate[source].get(name, 0) - row.get(name, 0) for source, row in reference.items()]
        )
        >= -_TOLERANCE
        for name in ("count_accuracy", "ap50")
    )


def _count_figures(predictions: Sequence[Prediction], settings: Settings) -> dict[str, float]:
    counted = [p.count(settings) for p in predictions]
    return count_figures(counted, [len(p.example.boxes) for p in predictions])
