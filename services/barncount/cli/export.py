"""barncount export"""

from pathlib import Path
from typing import Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FarmArgument, FromOption, ToOption
from barncount.domain.times import parse_time


def export(
    farm: FarmArgument,
    file: Annotated[Path, typer.Argument(help="The CSV file to write.")],
    start: FromOption = None,
    end: ToOption = None,
    semicolons: Annotated[
        bool, typer.Option("--semicolons", help="For spreadsheets that write decimal commas.")
    ] = False,
) -> None:
    """Write each pen's daily count beside its book, for a spreadsheet."""
    from barncount.client.export import daily_csv

    with connect() as client:
        first, last = (parse_time(t, client.zone_of(farm)) if t else None for t in (start, end))
        file.write_bytes(daily_csv(client, farm, first, last, ";" if semicolons else ","))
