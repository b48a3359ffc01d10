"""A model's AP50 and count accuracy with 95% bootstrap intervals, overall and by condition."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from barncount.inference.loading import load_ensemble
from barncount.vision.boxes import match
from barncount_training.datasets.dataset import UNSPLIT, Reading, read_dataset
from barncount_training.evaluation.bootstrap import interval
from barncount_training.evaluation.conditions import conditions_of
from barncount_training.evaluation.metrics import area_under_curve, count_figures
from barncount_training.evaluation.predictions import Prediction, predict, summarise


def count_accuracy(predictions: list[Prediction]) -> float:
    labelled = [len(p.example.boxes) for p in predictions]
    return count_figures([p.count for p in predictions], labelled)["count_accuracy"]


def ap50(matched: list[tuple[np.ndarray, np.ndarray, int]]) -> float:
    hits, scores, animals = zip(*matched, strict=True)
    return area_under_curve(np.concatenate(hits), np.concatenate(scores), sum(animals))


def with_interval(pictures: list, figure: Callable[[list], float]) -> str:
    low, high = interval(pictures, figure)
    return f"{figure.__name__} {figure(pictures):.3f} ({low:.3f} to {high:.3f})"


def describe(predictions: list[Prediction]) -> str:
    measured = summarise(predictions)
    parts = [f"{len(predictions)} pictures", f"bias {measured['bias']:+.1f}"]
    if "ap50" in measured:  # Matched once, and not again for each of the thousand draws.
        matched = [
            (match(p.boxes, p.example.boxes), p.boxes[:, 4], len(p.example.boxes))
            for p in predictions
        ]
        parts.append(with_interval(matched, ap50))
    return ", ".join([*parts, with_interval(predictions, count_accuracy)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--species", required=True, choices=["pig", "chicken"])
    parser.add_argument("--model")
    parser.add_argument("--ensemble", action="append", default=[])
    parser.add_argument("--tta", action="store_true")
    options = parser.parse_args()
    models = load_ensemble(options.species, options.model, options.ensemble, options.tta)
    for dataset in options.datasets:
        examples = read_dataset(dataset, options.species, Reading()).examples("val", UNSPLIT)
        groups = defaultdict(list)
        for prediction in predict(examples, models):
            groups["all"].append(prediction)
            for condition, level in conditions_of(prediction.example, options.species).items():
                groups[f"{condition}: {level}"].append(prediction)
        print(f"{models.label} on {dataset}")
        for name, predictions in sorted(groups.items()):
            print(f"  {name}: {describe(predictions)}", flush=True)


if __name__ == "__main__":
    main()
