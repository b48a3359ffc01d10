"""barncount count"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from barncount.cli.formats import FORMATS
from barncount.cli.options import (
    EnsembleOption,
    FormatOption,
    ModelOption,
    SpeciesOption,
    ThreadsOption,
    TtaOption,
)
from barncount.cli.progress import ProgressDisplay


def count(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Images, videos, folders.")],
    species: SpeciesOption,
    zone: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=x,y,x,y,x,y",
            help="Also count in this polygon, given in fractions of the picture. Repeatable.",
        ),
    ] = None,
    every: Annotated[float, typer.Option(metavar="SECONDS", help="Time between video frames.")] = 1,
    same_camera: Annotated[
        bool,
        typer.Option("--same-camera", help="All inputs are from one camera; they count faster."),
    ] = False,
    min_score: Annotated[
        float | None, typer.Option(metavar="S", help="Pigs: count the boxes that score S or more.")
    ] = None,
    model: ModelOption = None,
    ensemble: EnsembleOption = None,
    tta: TtaOption = False,
    threads: ThreadsOption = None,
    output: FormatOption = "table",
    save: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Draw each count, and where chickens were, in DIR."),
    ] = None,
    heat_map: Annotated[
        bool, typer.Option("--heat-map", help="With --save, show where the network saw animals.")
    ] = False,
) -> None:
    """Count the animals in pictures and videos."""
    import cv2

    from barncount.local import Counter, Result, Zone

    cv2.setNumThreads(1)  # The cores already have a picture each.
    zones = [Zone.parse(text) for text in zone or []]
    counter = Counter(
        species,
        model=model,
        ensemble=ensemble or (),
        tta=tta,
        zones=zones,
        min_score=min_score,
        threads=threads,
    )
    statuses = set()

    def results(progress: ProgressDisplay) -> Iterator[Result]:
        for result in counter.count_paths(
            paths,
            every=every,
            same_camera=same_camera,
            save=save,
            heat_map=heat_map,
            on_progress=progress.update,
        ):
            statuses.add(result.status)
            yield result

    with ProgressDisplay("Counting") as progress:
        pending = results(progress)
        first = next(pending)  # A bad option is refused before any heading is printed.
        for line in FORMATS[output](chain([first], pending), [zone.name for zone in zones]):
            print(line)
    if "error" in statuses:
        raise typer.Exit(1)
