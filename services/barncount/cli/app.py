"""The entry point, and the one place where a fault becomes a message and an exit status."""

import io
import sys

import typer

from barncount.cli.count import count
from barncount.cli.evaluate import evaluate
from barncount.cli.text import printable
from barncount.cli.train import train
from barncount.errors import BarncountError

app = typer.Typer(
    help="Count pigs and chickens in farm pictures and videos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (count, train, evaluate):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    try:
        app(prog_name="barncount")
    except (BarncountError, OSError) as error:
        print(f"barncount: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
