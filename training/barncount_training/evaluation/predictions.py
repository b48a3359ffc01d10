"""Run models over labelled pictures by the runtime's own path, and measure what they saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from barncount.common.errors import DatasetError, UnreadableError
from barncount.inference.counting import count_picture
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.marks.boxes import count_pigs
from barncount.inference.record import Settings
from barncount.inference.repository import Model
from barncount.local.parallel import map_ahead
from barncount.vision.arrays import Floats
from barncount.vision.picture import Picture
from barncount_training.datasets.example import Example
from barncount_training.evaluation.metrics import ap_figures, count_figures, match_figures

_HEADLINES = ("pictures", "unusable", "animals", "count_accuracy", "mae", "bias", "ap50")


@dataclass(frozen=True)
class Prediction:
    """An unusable picture saw nothing."""

    example: Example
    usable: bool
    count: int
    boxes: Floats | None = None
    """Pigs, best first, down to faint ones. The first `count` of them count."""
    birds: float = 0

    @property
    def error(self) -> int:
        return self.count - len(self.example.boxes)

    def recounted(self, settings: Settings) -> Self:
        """Under another threshold, or with a gain where there was none."""
        if self.boxes is None:
            return replace(self, count=round(self.birds * settings.gain))
        return replace(self, count=round(count_pigs(self.boxes, settings)))


def predict(
    examples: Sequence[Example], ensemble: Ensemble, threads: int | None = None
) -> Iterator[Prediction]:
    def one(example: Example) -> Prediction:
        try:
            result = count_picture(Picture.open(example.path), ensemble)
        except UnreadableError as error:
            raise DatasetError(f"{example.path.name}: {error}") from error
        boxes = result.candidates
        if boxes is None and ensemble.species == "pig":
            boxes = np.zeros((0, 5))
        birds = 0 if result.density is None else float(result.density.sum())
        return Prediction(example, result.status == "ok", result.count or 0, boxes, birds)

    return (made for _, made in map_ahead(one, examples, threads or cv2.getNumberOfCPUs()))


def counts_by(model: Model, examples: Sequence[Example]) -> list[int]:
    return [each.count for each in predict(examples, Ensemble((Member.load(model),)))]


def mean_error(counts: Sequence[int], examples: Sequence[Example]) -> float:
    """In animals a picture."""
    pairs = zip(counts, examples, strict=True)
    return sum(abs(count - len(each.boxes)) for count, each in pairs) / max(len(examples), 1)


def measure(predictions: Sequence[Prediction]) -> dict[str, float]:
    labelled = [p.example.boxes for p in predictions]
    figures = {
        "pictures": len(predictions),
        "unusable": sum(not p.usable for p in predictions),
        "animals": sum(map(len, labelled)),
        **count_figures([p.count for p in predictions], [len(boxes) for boxes in labelled]),
    }
    found = [p.boxes for p in predictions if p.boxes is not None]
    if found and not any(p.example.has_points for p in predictions):
        counted = [boxes[: p.count] for boxes, p in zip(found, predictions, strict=True)]
        figures |= match_figures(counted, labelled) | ap_figures(found, labelled)
    return {name: round(value, 4) for name, value in figures.items()}


def summarise(predictions: Sequence[Prediction]) -> dict[str, float]:
    """The figures that a model's card shows."""
    return {name: value for name, value in measure(predictions).items() if name in _HEADLINES}
