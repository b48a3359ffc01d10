"""The entry point, and the one place where a fault becomes a message and an exit status."""

import io
import sys
from collections.abc import Callable

import typer

from barncount.background import describe
from barncount.cli.count import count
from barncount.cli.dataset import dataset
from barncount.cli.demo import demo
from barncount.cli.evaluate import evaluate
from barncount.cli.farms import apply, cameras
from barncount.cli.history import history, picture
from barncount.cli.inventory import inventory
from barncount.cli.keys import keys
from barncount.cli.send import send
from barncount.cli.servers import serve, up
from barncount.cli.text import printable
from barncount.cli.train import train
from barncount.errors import BarncountError, OutageError

app = typer.Typer(
    help="Count pigs and chickens from farm cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Files and models": (count, train, evaluate),
    "Running the services": (demo, up, serve),
    "Using the services": (apply, send, inventory, history, picture, cameras),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(dataset, name="dataset", rich_help_panel="Files and models")
app.add_typer(keys, name="keys", rich_help_panel="Using the services")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    try:
        app(prog_name="barncount")
    except (BarncountError, OSError) as error:
        message = describe(error) if isinstance(error, OutageError) else str(error)
        print(f"barncount: {printable(message)}", file=sys.stderr)
        sys.exit(2)
