"""barncount train"""

import importlib.util
import sys
from pathlib import Path
from typing import Annotated

import typer

from barncount.cli.options import (
    ArchOption,
    ClassOption,
    DatasetArgument,
    LabelsOption,
    SetOption,
    SkipRejectedOption,
    SpeciesOption,
)
from barncount.cli.progress import ProgressDisplay
from barncount.common.errors import BarncountError
from barncount.common.text import printable

NameOption = Annotated[str, typer.Option(help="The model's name; each run adds a version.")]
RepositoryOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The model repository; ./models.")
]


def train(
    dataset: DatasetArgument,
    species: SpeciesOption,
    name: NameOption,
    arch: ArchOption = None,
    parent: Annotated[
        str | None,
        typer.Option("--from", metavar="NAME[:VERSION]", help="Fine-tune this model, such as pig."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="Time to train for; 30, or the recipe's.")
    ] = None,
    out: RepositoryOption = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings and sources, as TOML.")
    ] = None,
    settings: SetOption = None,
    classes: ClassOption = None,
    labels: LabelsOption = None,
    skip_rejected: SkipRejectedOption = False,
) -> None:
    """Train a model on labelled pictures. After an interruption, the same command resumes."""
    require_train_extra()
    from barncount.common.archive import unpacked
    from barncount_training.datasets.dataset import Reading
    from barncount_training.plan import make_plan

    with unpacked(dataset) as path, ProgressDisplay("Training") as progress:
        plan = make_plan(
            path,
            species,
            name,
            architecture=arch,
            parent=parent,
            minutes=minutes,
            repository=out,
            recipe_file=recipe,
            recipe_lines=settings or (),
            reading=Reading(classes or (), labels, skip_rejected),
        )
        from barncount_training.run import train_model  # After the checks: torch is slow to load.

        model = train_model(plan, progress.update, lambda text: print(text, file=sys.stderr))
    print(printable(f"{model.record.label} is in {model.folder}"))
    for source, figures in model.record.metrics.items():
        listing = ", ".join(f"{key.replace('_', ' ')} {value:g}" for key, value in figures.items())
        print(printable(f"Set aside from {source}: {listing}"))


def require_train_extra() -> None:
    if not importlib.util.find_spec("timm"):
        raise BarncountError("training needs the train extra: pip install '.[train]' in a checkout")
