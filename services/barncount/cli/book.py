"""barncount book, pause and resume"""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FormatOption
from barncount.cli.rows import print_rows
from barncount.common.fields import last_part, optional
from barncount.common.plurals import number_of
from barncount.common.text import printable
from barncount.domain.times import parse_time, parse_time_or_day

book = typer.Typer(help="Record how many animals each pen should hold.", no_args_is_help=True)
PenArgument = Annotated[str, typer.Argument(metavar="farms/FARM/pens/PEN")]
_OPTIONS = {
    "date_order": "add --date-order dmy or mdy",
    "expected_count": "add --expected-count before",
}


@book.command()
def add(
    pen: PenArgument,
    kind: Annotated[Literal["arrival", "sale", "death", "move", "hand-count"], typer.Argument()],
    animals: Annotated[int, typer.Argument(min=0, max=10_000_000)],
    to: Annotated[
        str, typer.Option(metavar="[FARM/]PEN", help="Where a move goes, on any of your farms.")
    ] = "",
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="A time or a day. By default, now.")
    ] = None,
    note: str = "",
) -> None:
    """Record an arrival, a sale, a death, a move or a hand count."""
    match to.split("/"):
        case [name] if name:
            to = f"{pen.rpartition('/')[0]}/{name}"
        case [farm, name]:
            to = f"farms/{farm}/pens/{name}"
    with connect() as client:
        time = parse_time_or_day(at, client.zone_of(pen)) if at else None
        entry = client.book.record(pen, kind, animals, to=to, time=time, note=note)
        (latest,) = client.book.page(pen, 1).entries
    balance = optional(entry, "balance")
    after = f"{'no count' if balance is None else balance} after it"
    now = "" if latest.name == entry.name else f", and {latest.balance} now"
    print(printable(f"{entry.name}: the book has {after}{now}"))


@book.command("import")
def import_file(
    file: Annotated[
        Path, typer.Argument(help="CSV or XLSX: date, farm, pen, kind, animals, to_farm, to_pen.")
    ],
    farm: Annotated[str, typer.Option(metavar="NAME", help="For rows that name no farm.")] = "",
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="For dates like 03/04/2027.")
    ] = None,
    expected_count: Annotated[
        Literal["before", "after"],
        typer.Option(help="Whether it was the pen's number before the older rows, or after them."),
    ] = "after",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
) -> None:
    """Record a spreadsheet's rows, all or none. Rows that the book has already are left out."""
    with connect() as client:
        imported = client.book.import_file(
            file,
            farm=farm,
            date_order=date_order,
            expected_count=expected_count,
            validate_only=dry_run,
            advice=_OPTIONS,
        )
    result = imported.result
    if result.pens:
        columns = ("pen", "entries", "before", "after")
        print_rows("table", columns, ({c: getattr(pen, c) for c in columns} for pen in result.pens))
        rows = number_of(result.new_rows, "row")
        print(f"{'Would add' if dry_run else 'Added'} {rows}, dated {imported.days}.")
    else:
        print("Nothing is new.")
    for remark in imported.remarks():
        print(printable(remark))
    if imported.warning:
        print(f"warning: {imported.warning}")
    if entry := result.added_entry:
        print(printable(f"To undo it: barncount book delete {shlex.quote(entry)} --whole-import"))


@book.command("list")
def list_entries(
    scope: Annotated[
        str, typer.Argument(metavar="[farms/FARM[/pens/PEN]]", help="By default, all your farms.")
    ] = "",
    output: FormatOption = "table",
) -> None:
    """List entries, newest first."""
    from barncount.client.book_sheet import COLUMNS, entry_rows

    where = () if "/pens/" in scope else ("pen",) if scope else ("farm", "pen")
    shown = ("time", *where, "kind", "animals", "balance", "other_pen", "who", "name", "note")
    with connect() as client:
        rows = entry_rows(client.book.of(scope), client.zone_of, briefly=output == "table")
        print_rows(output, shown if output == "table" else COLUMNS, rows)


@book.command()
def delete(
    entry: Annotated[str, typer.Argument(metavar="farms/FARM/entries/NUMBER")],
    whole_import: Annotated[
        bool, typer.Option("--whole-import", help="Also all that was imported with it.")
    ] = False,
) -> None:
    """Delete an entry that was made by mistake."""
    with connect() as client:
        client.book.delete(entry, whole_import=whole_import)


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
