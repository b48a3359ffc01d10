"""The entry point, and the one place where a fault becomes a message and an exit status."""

import io
import sys
from collections.abc import Callable

import typer

from barncount.cli import alerts, book
from barncount.cli.adapt import adapt
from barncount.cli.audit import audit
from barncount.cli.count import count
from barncount.cli.dataset import check, sample
from barncount.cli.demo import demo
from barncount.cli.evaluate import evaluate
from barncount.cli.export import export as export_days
from barncount.cli.farms import accept_view, apply, cameras, export_setup
from barncount.cli.forward import forward
from barncount.cli.history import history, picture
from barncount.cli.houses import house
from barncount.cli.inventory import inventory
from barncount.cli.keys import keys
from barncount.cli.messages import messages
from barncount.cli.models import models
from barncount.cli.people import people
from barncount.cli.recounts import recount, recounts
from barncount.cli.runs import runs
from barncount.cli.send import send
from barncount.cli.servers import prepare, serve, smoke, up, web, worker
from barncount.cli.stored_datasets import delete, export, list_datasets, upload
from barncount.cli.train import train
from barncount.common.background import describe
from barncount.common.errors import BarncountError, OutageError
from barncount.common.text import printable

app = typer.Typer(
    help="Count pigs and chickens from farm cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Files and models": (count, adapt, train, evaluate),
    "Running the services": (demo, up, serve, worker, web, prepare, smoke),
    "Using the services": (
        apply,
        export_setup,
        send,
        forward,
        inventory,
        history,
        picture,
        cameras,
        accept_view,
        book.pause,
        book.resume,
        recount,
        audit,
        export_days,
    ),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
dataset = typer.Typer(help="Make, check and upload labelled pictures.", no_args_is_help=True)
for command in (sample, export, check, upload, list_datasets, delete):
    dataset.command(command.__name__.removesuffix("_datasets"))(command)
app.add_typer(dataset, name="dataset", rich_help_panel="Files and models")
_GROUPS = {"book": book.book, "alerts": alerts.alerts, "webhooks": alerts.webhooks}
_GROUPS |= {"messages": messages}
_GROUPS |= {"recounts": recounts, "runs": runs, "models": models, "keys": keys, "people": people}
_GROUPS |= {"house": house}
for name, group in _GROUPS.items():
    app.add_typer(group, name=name, rich_help_panel="Using the services")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    try:
        app(prog_name="barncount")
    except (BarncountError, OSError) as error:
        message = describe(error) if isinstance(error, OutageError) else str(error)
        for line in message.split("\n"):  # A spreadsheet's faults come one to a line.
            print(f"barncount: {printable(line)}", file=sys.stderr)
        sys.exit(2)
