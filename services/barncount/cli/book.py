"""barncount book, pause and resume"""

from typing import Annotated, Literal

import typer

from barncount.cli.connection import connect
from barncount.cli.export import export as export
from barncount.cli.options import FormatOption
from barncount.cli.rows import local_time, print_rows
from barncount.common.fields import enum_word, last_part, optional
from barncount.common.text import printable
from barncount.domain.times import parse_time

book = typer.Typer(help="Record how many animals each pen should hold.", no_args_is_help=True)
PenArgument = Annotated[str, typer.Argument(metavar="farms/FARM/pens/PEN")]


@book.command()
def add(
    pen: PenArgument,
    kind: Annotated[Literal["arrival", "sale", "death", "move", "hand-count"], typer.Argument()],
    animals: Annotated[int, typer.Argument(min=0, max=10_000_000)],
    to: Annotated[str, typer.Option(metavar="PEN", help="Where a move goes.")] = "",
    at: Annotated[str | None, typer.Option(metavar="TIME", help="By default, now.")] = None,
    note: str = "",
) -> None:
    """Record an arrival, a sale, a death, a move or a hand count."""
    other = f"{pen.rpartition('/')[0]}/{to}" if to and "/" not in to else to
    with connect() as client:
        time = parse_time(at, client.zone_of(pen)) if at else None
        entry = client.book.record(pen, kind, animals, to=other, time=time, note=note)
    print(printable(f"{entry.name}: the book has {entry.balance} after it"))


@book.command("list")
def list_entries(pen: PenArgument, output: FormatOption = "table") -> None:
    """List a pen's entries, newest first."""
    with connect() as client:
        zone = client.zone_of(pen)
        rows = (
            {
                "time": local_time(entry.time, zone),
                "kind": enum_word(entry, "kind"),
                "animals": entry.animals,
                "balance": optional(entry, "balance"),
                "other_pen": last_part(entry.other_pen) or None,
                "note": entry.note,
                "name": entry.name,
            }
            for entry in client.book.of(pen)
        )
        print_rows(
            output, ("time", "kind", "animals", "balance", "other_pen", "note", "name"), rows
        )


@book.command()
def delete(entry: Annotated[str, typer.Argument(metavar="farms/FARM/entries/NUMBER")]) -> None:
    """Delete an entry that was made by mistake."""
    with connect() as client:
        client.book.delete(entry)


def pause(
    pen: PenArgument,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="By default, until animals are booked in.")
    ] = None,
) -> None:
    """Stop counting a pen and raising its alerts, as for washing."""
    with connect() as client:
        client.book.pause(pen, parse_time(until, client.zone_of(pen)) if until else None)
        print(printable(f"{last_part(pen)} is paused {client.pen_inventory(pen).reason}."))


def resume(pen: PenArgument) -> None:
    """End a pen's pause now."""
    with connect() as client:
        client.book.resume(pen)
    print(printable(f"{last_part(pen)} is being counted."))
