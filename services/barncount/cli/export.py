"""barncount export"""

from pathlib import Path
from typing import Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FromOption, ToOption


def export(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="[farms/FARM] FILE",
            help="The CSV file to write. Without a farm, it has all of the key's farms.",
        ),
    ],
    start: FromOption = None,
    end: ToOption = None,
    semicolons: Annotated[
        bool, typer.Option("--semicolons", help="For spreadsheets that write decimal commas.")
    ] = False,
) -> None:
    """Write each pen's daily count beside its book, for a spreadsheet."""
    from barncount.client.export import daily_csv

    *farms, file = arguments
    if len(farms) > 1 or (file.startswith("farms/") and not file.lower().endswith(".csv")):
        raise typer.BadParameter("name the file to write last, as in: farms/north days.csv")
    with connect() as client:
        farm = farms[0] if farms else None
        Path(file).write_bytes(daily_csv(client, farm, start, end, ";" if semicolons else ","))
