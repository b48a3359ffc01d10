"""barncount audit"""

from itertools import islice
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FormatOption
from barncount.cli.rows import print_rows


def audit(
    farm: Annotated[str, typer.Argument(metavar="[farms/FARM]", help="Else all yours.")] = "",
    last: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the newest.")] = None,
    output: FormatOption = "table",
) -> None:
    """List who changed what, and when. The newest is first."""
    with connect() as client:
        rows = (
            {
                "time": event.time.ToDatetime(ZoneInfo(event.time_zone)).isoformat("T", "seconds"),
                "farm": event.farm or None,
                "who": event.who,
                "change": event.text,
            }
            for event in islice(client.audit.events(farm), last)
        )
        print_rows(output, ("time", "farm", "who", "change"), rows)
