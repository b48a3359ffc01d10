"""barncount evaluate"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from barncount.cli.options import ModelOption, SpeciesOption, ThreadsOption
from barncount.cli.progress import ProgressDisplay


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="A COCO file, or a folder with one for `val`.")],
    species: SpeciesOption,
    model: ModelOption = None,
    threads: ThreadsOption = None,
    output: Annotated[
        Literal["table", "json"], typer.Option("--format", help="The form of the output.")
    ] = "table",
) -> None:
    """Measure a model against labelled pictures."""
    from barncount.inference.engine import load_model
    from barncount.inference.repository import find_model
    from barncount_training.datasets.coco import find_labels, read_coco
    from barncount_training.evaluation import measure, predict

    found = find_model(model, species)
    examples = read_coco(find_labels(dataset, "val"), species)
    engine = load_model(found.folder)
    predictions = []
    with ProgressDisplay("Evaluating") as progress:
        for prediction in predict(examples, engine, found.record, threads):
            predictions.append(prediction)
            progress.update(len(predictions) / len(examples))
    figures = {"model": found.record.label, **measure(predictions, found.record)}
    if output == "json":
        print(json.dumps(figures))
    else:
        for name, value in figures.items():
            print(f"{name.replace('_', ' '):16}{value}")
