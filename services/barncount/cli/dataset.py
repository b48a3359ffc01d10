"""barncount dataset check and sample, which work on files."""

import json
import math
import sys
from typing import Annotated

import typer

from barncount.cli.options import (
    ClassOption,
    DatasetArgument,
    DraftsOption,
    LabelsOption,
    ModelOption,
    ReportFormatOption,
    SpeciesOption,
)
from barncount.cli.progress import ProgressDisplay
from barncount.common.errors import BarncountError
from barncount.common.plurals import number_of
from barncount.common.text import aligned, printable
from barncount.domain.species import Species


def check(
    dataset: DatasetArgument,
    species: Annotated[
        Species | None, typer.Option(help="The animal; without it, every class is one.")
    ] = None,
    output: ReportFormatOption = "table",
    classes: ClassOption = None,
    labels: LabelsOption = None,
) -> None:
    """Count a dataset's labels, and list rejected rows and near-duplicates across splits."""
    import msgspec

    from barncount.common.archive import unpacked
    from barncount_training.datasets.checking import SplitCounts, check
    from barncount_training.datasets.dataset import Reading, inspect_dataset

    with unpacked(dataset) as path:
        found = check(inspect_dataset(path, species, Reading(classes or (), labels)))
    if output == "json":
        print(json.dumps(msgspec.to_builtins(found)))
    else:
        headings = ["split", *(name.replace("_", " ") for name in SplitCounts.__struct_fields__)]
        splits = [[name, *msgspec.structs.astuple(row)] for name, row in found.splits.items()]
        names = [[n, uses, n in found.counted_classes] for n, uses in found.classes.items()]
        lines = [f"Labels: {found.format}", "", *aligned([headings, *splits]), ""]
        lines += [*aligned([["class", "labels", "counted"], *names]), ""]
        lines.append(
            f"Pictures without labels, which are left out: {found.pictures_without_labels}"
        )
        lines += [f"Rejected: {len(found.rejected)}", *(f"  {row}" for row in found.rejected)]
        lines.append(f"Near-duplicates across splits: {len(found.near_duplicates)}")
        lines += [
            f"  {pair.picture} ({pair.split}) is like {pair.twin} ({pair.twin_split})"
            for pair in found.near_duplicates
        ]
        print(*map(printable, lines), sep="\n")
    if found.rejected:
        raise typer.Exit(1)


def sample(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Videos, images, folders.")],
    species: SpeciesOption,
    out: DraftsOption,
    every: Annotated[float, typer.Option(metavar="SECONDS", help="Time between candidates.")] = 2,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most frames to take.")] = 40,
    model: ModelOption = None,
) -> None:
    """Take sharp and varied frames, with a model's predictions to correct."""
    from barncount.inference.loading import load_ensemble
    from barncount_training.datasets.sampling import sample_frames

    if not 0 < every < math.inf:
        raise BarncountError(f"the seconds between frames must be above 0, not {every}")
    ensemble = load_ensemble(species, model)
    with ProgressDisplay("Sampling") as progress:
        tally = sample_frames(paths, ensemble, out, every, limit, progress.update)
    for error in tally.errors:
        print(f"barncount: {printable(error)}", file=sys.stderr)
    print(
        printable(f"Wrote {tally.written} of {number_of(tally.seen, 'frame')} to {out}."),
        f"Left out: {tally.blurred} blurred or unusable, {tally.alike} alike or over the limit,",
        f"{tally.existing} already there.",
    )
    if tally.errors:
        raise typer.Exit(1)
