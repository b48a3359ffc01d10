"""barncount house"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from barncount.cli.connection import connect
from barncount.cli.options import CameraArgument, FormatOption, FromOption, ToOption
from barncount.cli.rows import print_rows
from barncount.common.errors import BarncountError
from barncount.common.text import printable
from barncount.common.typed_numbers import read_number
from barncount.domain.times import parse_time

house = typer.Typer(help="Where a house's birds are, and how they move.", no_args_is_help=True)
_Pen = Annotated[str, typer.Argument(metavar="farms/FARM/pens/PEN")]
_By = Annotated[Literal["hour", "day"], typer.Option(help="The length of a period.")]


@house.command()
def history(
    pen: _Pen,
    by: _By = "hour",
    start: FromOption = None,
    end: ToOption = None,
    cameras: Annotated[bool, typer.Option("--cameras", help="Add a line for each camera.")] = False,
    output: FormatOption = "table",
) -> None:
    """Show birds and kg per m², evenness and activity over time."""
    from barncount.client.house_rows import COLUMNS, house_rows

    with connect() as client:
        zone = client.zone_of(pen)
        span = [parse_time(text, zone) if text else None for text in (start, end)]
        rows = house_rows(client.houses.periods(pen, by, *span), zone, cameras)
        print_rows(output, COLUMNS, rows)


@house.command("map")
def floor_map(
    pen: _Pen,
    camera: Annotated[str, typer.Argument(help="One of its cameras, such as cam-1.")],
    file: Annotated[Path, typer.Argument(help="The JPEG file to write.")],
    by: _By = "hour",
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="A time in the period; by default the latest."),
    ] = None,
) -> None:
    """Save a heat map of the floor that a camera sees."""
    if "/" not in camera:
        camera = f"{pen.partition('/pens/')[0]}/cameras/{camera}"
    with connect() as client:
        moment = parse_time(at, client.zone_of(pen)) if at else None
        file.write_bytes(client.houses.floor_map(pen, camera, by, moment, draw=True).image)


@house.command()
def measure(
    camera: CameraArgument,
    corners: Annotated[
        str,
        typer.Option(
            metavar="x,y,x,y,x,y,x,y",
            help="A rectangle on the floor, in fractions of the picture, in order around it.",
        ),
    ],
    width: Annotated[str, typer.Option(metavar="METRES", help="One of its sides.")],
    length: Annotated[str, typer.Option(metavar="METRES", help="The side that meets it.")],
) -> None:
    """Work out the floor that a camera sees from a rectangle of known size."""
    from barncount.client.measuring import measured_areas, read_corners

    try:
        sides = [read_number(side, "m") for side in (width, length)]
    except ValueError as error:
        raise BarncountError(str(error)) from None
    with connect() as client:
        measured = client.houses.measure(camera, read_corners(corners), *sides)
        for line in measured_areas(client.houses, *measured):
            print(printable(line))
