"""barncount evaluate"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from barncount.cli.options import (
    ClassOption,
    DatasetArgument,
    EnsembleOption,
    LabelsOption,
    ModelOption,
    ReportFormatOption,
    SkipRejectedOption,
    SpeciesOption,
    ThreadsOption,
    TtaOption,
)
from barncount.cli.progress import ProgressDisplay
from barncount.common.errors import BarncountError
from barncount.common.text import aligned, printable


def evaluate(
    dataset: DatasetArgument,
    species: SpeciesOption,
    model: ModelOption = None,
    ensemble: EnsembleOption = None,
    tta: TtaOption = False,
    split: Annotated[
        Literal["train", "val", "test", "unsplit"] | None,
        typer.Option(help="The pictures to use; the first there is of val, test and unsplit."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")
    ] = None,
    threads: ThreadsOption = None,
    output: ReportFormatOption = "table",
    classes: ClassOption = None,
    labels: LabelsOption = None,
    skip_rejected: SkipRejectedOption = False,
) -> None:
    """Measure a model against labelled pictures."""
    import cv2

    from barncount.common.archive import unpacked
    from barncount.inference.loading import load_ensemble
    from barncount_training.datasets.dataset import UNSPLIT, Reading, read_dataset
    from barncount_training.evaluation.page import render
    from barncount_training.evaluation.report import make_report

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise BarncountError(f"the report is HTML, so its name must end in .html, unlike {report}")
    cv2.setNumThreads(1)  # The cores already have a picture each.
    models = load_ensemble(species, model, ensemble or (), tta)
    with unpacked(dataset) as path:
        read = read_dataset(path, species, Reading(classes or (), labels, skip_rejected))
        examples = read.examples(split) if split else read.examples("val", "test", UNSPLIT)
        with ProgressDisplay("Evaluating") as progress:
            found = make_report(examples, models, threads, progress.update)
        if output == "json":
            print(json.dumps(found.facts | found.overall | {"groups": found.groups}))
        else:
            facts = [[name.replace("_", " "), value] for name, value in found.facts.items()]
            rows = [[name, *(row[f] for f in found.overall)] for name, row in found.rows().items()]
            headings = ["", *(name.replace("_", " ") for name in found.overall)]
            print(*aligned(facts), "", *aligned([headings, *rows]), sep="\n")
        if report:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text(render(found, printable(str(dataset))), "utf-8", "backslashreplace")
