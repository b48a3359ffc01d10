"""barncount history and barncount picture"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import ZoneInfo

import typer

from barncount.cli.connection import connect
from barncount.cli.inventory import estimate_cells
from barncount.cli.options import CameraArgument, FormatOption, FromOption, ToOption
from barncount.cli.rows import Row, local_time, print_rows
from barncount.common.fields import enum_word, last_part, optional
from barncount.domain.times import parse_time

if TYPE_CHECKING:
    from barncount.v1.aggregation_pb2 import FrameCount, PeriodCount

_FRAME_COLUMNS = ("time", "count", "low", "high", "camera", "floor", "model", "reason")
_PERIOD_COLUMNS = (
    "time",
    "count",
    "low",
    "high",
    "frames",
    "expected",
    "difference",
    "extrapolated",
    "trust",
    "model",
)


def history(
    pen: Annotated[str, typer.Argument(metavar="farms/FARM/pens/PEN")],
    by: Annotated[Literal["frame", "hour", "day"], typer.Option(help="What a line is.")] = "hour",
    start: FromOption = None,
    end: ToOption = None,
    output: FormatOption = "table",
) -> None:
    """Show a pen's counts over time."""
    with connect() as client:
        zone = client.zone_of(pen)
        span = [parse_time(text, zone) if text else None for text in (start, end)]
        if by == "frame":
            rows = (_frame_row(count, zone) for count in client.frame_counts(pen, *span))
            print_rows(output, _FRAME_COLUMNS, rows)
        else:
            rows = (_period_row(count, zone) for count in client.period_counts(pen, by, *span))
            print_rows(output, _PERIOD_COLUMNS, rows)


def picture(
    camera: CameraArgument,
    time: Annotated[
        str, typer.Argument(help="The capture time, as `history --by frame` gives it.")
    ],
    file: Annotated[Path, typer.Argument(help="Where to write it.")],
    overlay: Annotated[bool, typer.Option(help="Draw what was counted on it.")] = True,
    second_opinion: Annotated[
        bool,
        typer.Option(
            "--second-opinion", help="Draw the thorough model's count, for a doubtful alert."
        ),
    ] = False,
) -> None:
    """Save the picture behind a count."""
    with connect() as client:
        moment = parse_time(time, client.zone_of(camera))
        image = client.picture(camera, moment, overlay=overlay, second_opinion=second_opinion)
    file.write_bytes(image)


def _frame_row(count: "FrameCount", zone: ZoneInfo) -> Row:
    return {
        "time": local_time(count.capture_time, zone),
        "count": optional(count, "count"),
        "status": enum_word(count, "status"),
        "reason": count.reason or None,
        "camera": last_part(count.camera),
        "floor": count.floor or None,
        "model": count.model,
        "view_revision": count.view_revision,
        "low": optional(count, "low"),
        "high": optional(count, "high"),
    }


def _period_row(count: "PeriodCount", zone: ZoneInfo) -> Row:
    return {
        "time": local_time(count.start_time, zone),
        "end": local_time(count.end_time, zone),
        **estimate_cells(count.estimate),
        "expected": optional(count, "expected_count"),
        "model": " ".join(count.models),
        "trust": enum_word(count, "trust"),
        "difference": optional(count, "difference"),
    }
