"""barncount models"""

import shlex
from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FarmArgument, FormatOption
from barncount.cli.rows import local_time, print_rows
from barncount.common.fields import enum_word
from barncount.common.text import printable

models = typer.Typer(help="List, promote and roll back model versions.", no_args_is_help=True)
Target = Annotated[str, typer.Argument(help='A farm, a camera, or "default".')]
ModelName = Annotated[str, typer.Argument(metavar="NAME[:VERSION]")]


@models.command("list")
def list_models(farm: FarmArgument, output: FormatOption = "table") -> None:
    """List the versions that a farm can use, and where each serves."""
    with connect() as client:
        found = list(client.models.of(farm))
    rows = (
        {
            "model": model.label,
            "species": enum_word(model, "species"),
            "architecture": model.architecture,
            "shared": model.shared,
            "starter": model.starter,
            "serves": " ".join(model.serves),
            "offered_instead_of": model.offered_instead_of or None,
            "refused": model.verdict.reason or None,
            "created": local_time(model.create_time, UTC),
        }
        for model in found
    )
    print_rows(output, ("model", "species", "architecture", "starter", "serves", "refused"), rows)
    for model in found:
        if model.offered_instead_of and output == "table":
            _print_offer(farm, model.offered_instead_of, model.label)


@models.command()
def promote(target: Target, model: ModelName) -> None:
    """Make a version serve. For the default, name a farm's as farms/FARM/models/NAME."""
    with connect(timeout=300) as client:
        print(printable(f"{client.models.promote(target, model)} serves {target}"))


@models.command()
def rollback(target: Target) -> None:
    """Undo the last promotion."""
    with connect(timeout=300) as client:
        for name, model in sorted(client.models.roll_back(target).items()):
            print(printable(f"{model} serves {name}"))


@models.command()
def download(
    farm: FarmArgument,
    model: ModelName,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository; ./models.")
    ] = None,
) -> None:
    """Fetch a version, for `count`, `evaluate` and `train` on this machine."""
    from barncount.inference.repository import own_repository

    with connect() as client:
        print(printable(str(client.models.download(farm, model, out or own_repository()))))


def _print_offer(farm: str, current: str, offered: str) -> None:
    name = printable(shlex.quote(farm))
    print(
        f"\nThis farm still counts with {current}. The new starter {offered} is available.\n"
        f"  To switch: barncount models promote {name} {offered}\n"
        f"  To undo:   barncount models rollback {name}\n"
        "After switching, enter a new hand count for each pen."
    )
