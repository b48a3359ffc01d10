"""All that `barncount evaluate` finds."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from barncount.inference.ensemble import Ensemble
from barncount_training.datasets.example import Example
from barncount_training.evaluation.conditions import conditions_of
from barncount_training.evaluation.predictions import Prediction, measure, predict

Figures = dict[str, float]


@dataclass(frozen=True)
class Report:
    ensemble: Ensemble
    predictions: list[Prediction]
    overall: Figures
    groups: dict[str, dict[str, Figures]]
    """By condition, and by its level."""
    frames_per_second: float

    @property
    def facts(self) -> dict[str, Any]:
        parameters = [member.record.parameters or 0 for member in self.ensemble.members]
        return {
            "model": self.ensemble.label,
            "tta": self.ensemble.tta,
            "parameters": sum(parameters) if all(parameters) else None,
            "frames_per_second": round(self.frames_per_second, 2),
        }

    def rows(self) -> dict[str, Figures]:
        return {"all": self.overall} | {
            f"{condition}: {level}": figures
            for condition, levels in self.groups.items()
            for level, figures in levels.items()
        }


def make_report(
    examples: Sequence[Example],
    ensemble: Ensemble,
    threads: int | None,
    on_progress: Callable[[float], None],
) -> Report:
    started, predictions = time.perf_counter(), []
    for prediction in predict(examples, ensemble, threads):
        predictions.append(prediction)
        on_progress(len(predictions) / len(examples))
    rate = len(predictions) / (time.perf_counter() - started)
    sorted_: dict[str, dict[str, list[Prediction]]] = defaultdict(lambda: defaultdict(list))
    for prediction in predictions:
        for condition, level in conditions_of(prediction.example, ensemble.species).items():
            sorted_[condition][level].append(prediction)
    groups = {
        condition: {level: measure(levels[level]) for level in sorted(levels)}
        for condition, levels in sorted_.items()
    }
    return Report(ensemble, predictions, measure(predictions), groups, rate)
