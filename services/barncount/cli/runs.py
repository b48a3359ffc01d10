"""barncount runs"""

from datetime import UTC
from typing import TYPE_CHECKING, Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.following import follow, print_ending
from barncount.cli.options import ArchOption, FarmArgument, FormatOption, SetOption, WaitOption
from barncount.cli.rows import local_time, print_rows
from barncount.cli.train import NameOption
from barncount.common.fields import enum_word
from barncount.common.text import printable

if TYPE_CHECKING:
    from barncount.client import Client

runs = typer.Typer(help="Train on the services, and publish what is better.", no_args_is_help=True)
RunName = Annotated[str, typer.Argument(metavar="farms/FARM/runs/NUMBER")]


@runs.command()
def start(
    source: Annotated[
        str,
        typer.Argument(
            help="farms/FARM/datasets/NAME. Or a farm, pen or camera, whose stored frames the "
            "thorough model labels."
        ),
    ],
    name: NameOption,
    corrections: Annotated[
        bool, typer.Option("--corrections", help="Use the pictures corrected in the web page.")
    ] = False,
    parent: Annotated[
        str,
        typer.Option("--from", metavar="NAME[:VERSION]", help="Instead of the one that serves."),
    ] = "",
    arch: ArchOption = None,
    minutes: Annotated[float, typer.Option(metavar="N", help="Time to train for.")] = 10,
    settings: SetOption = None,
    promote: Annotated[bool, typer.Option(help="Let it serve if it passes its gate.")] = True,
    wait: WaitOption = False,
) -> None:
    """Fine-tune the model that serves, and promote the new one if it counts no worse."""
    with connect() as client:
        run = client.training.start_run(
            source,
            name,
            parent=parent,
            architecture=arch or "",
            minutes=minutes,
            settings=settings or (),
            promote=promote,
            corrections=corrections,
        )
        print(printable(run.name))
        if wait:
            _follow(client, run.name)


@runs.command()
def watch(run: RunName) -> None:
    """Follow a run to its end, and show what its gate found."""
    with connect() as client:
        _follow(client, run)


@runs.command("list")
def list_runs(farm: FarmArgument, output: FormatOption = "table") -> None:
    """List a farm's runs, newest first."""
    with connect() as client:
        rows = (
            {
                "name": run.name,
                "state": enum_word(run, "state"),
                "progress": round(run.progress, 2),
                "dataset": run.spec.dataset or None,
                "cameras": " ".join(run.spec.cameras) or None,
                "model": run.model or None,
                "created": local_time(run.create_time, UTC),
                "message": run.message,
            }
            for run in client.training.runs(farm)
        )
        print_rows(output, ("name", "state", "progress", "model", "message"), rows)


@runs.command()
def cancel(run: RunName) -> None:
    """Stop a run, and keep its checkpoint."""
    with connect() as client:
        client.training.cancel_run(run)


@runs.command()
def resume(run: RunName, wait: WaitOption = False) -> None:
    """Continue a failed or cancelled run from its checkpoint."""
    with connect() as client:
        client.training.resume_run(run)
        if wait:
            _follow(client, run)


def _follow(client: "Client", name: str) -> None:
    run = follow("Training", client.training.watch_run(name), lambda run: run.progress)
    rows = [
        {
            "camera": each.camera,
            "frames": each.frames,
            "serving": each.serving_model,
            "its error": round(each.serving_error, 2),
            "new error": round(each.candidate_error, 2),
        }
        for each in run.verdict.comparisons
    ]
    if rows:
        print_rows("table", list(rows[0]), rows)
    if teachers := {each.labelled_by for each in run.verdict.comparisons} - {""}:
        print(printable(f"The errors are against the counts of {min(teachers)}, not a person's."))
    print_ending(run, f" to {', '.join(run.promoted_to)}" if run.promoted_to else "")
    if not run.verdict.passed:
        raise typer.Exit(1)
