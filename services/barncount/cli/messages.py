"""barncount messages"""

import sys
from typing import Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FormatOption
from barncount.cli.rows import print_rows
from barncount.common.errors import BarncountError
from barncount.common.fields import optional

messages = typer.Typer(
    help="Have alerts and a daily summary sent by e-mail, to a phone, or to MQTT.",
    no_args_is_help=True,
)
_Name = Annotated[str, typer.Argument(metavar="destinations/NUMBER")]
_Hour = Annotated[
    int | None,
    typer.Option(min=0, max=23, metavar="HOUR", help="Send a summary at this hour of each day."),
]
_ALERTS = typer.Option("--alerts/--no-alerts", help="Whether it is told of alerts.")
_LABEL = typer.Option(help="Whom it is for.")


@messages.command()
def add(
    url: Annotated[
        str, typer.Argument(help="An e-mail address or a url. With -, it is read from the input.")
    ],
    farms: Annotated[
        list[str] | None, typer.Argument(metavar="[farms/FARM]...", help="By default, all.")
    ] = None,
    summary_at: _Hour = None,
    alerts: Annotated[bool, _ALERTS] = True,
    label: Annotated[str, _LABEL] = "",
) -> None:
    """Add a destination, and print its name. Its url is never shown again."""
    url = sys.stdin.readline() if url == "-" else url
    with connect() as client:
        made = client.destinations.create(
            url, farms or (), label=label, alerts=alerts, summary_hour=summary_at
        )
    print(made.name)
    print(f"To try it: barncount messages test {made.name}", file=sys.stderr)


@messages.command("list")
def list_destinations(
    farm: Annotated[str, typer.Argument(metavar="[farms/FARM]")] = "",
    output: FormatOption = "table",
) -> None:
    """List the destinations, each with why its last message failed."""
    with connect() as client:
        rows = [
            {
                "name": each.name,
                "label": each.label or None,
                "service": each.service,
                "origin": each.origin,
                "farms": "all" if each.all_farms else " ".join(each.farms),
                "alerts": each.alerts,
                "summary_at": optional(each, "summary_hour"),
                "time_zone": each.time_zone,
                "fault": each.fault or None,
            }
            for each in client.destinations.of(farm)
        ]
    columns = ("name", "label", "service", "origin", "alerts", "summary_at", "fault", "farms")
    print_rows(output, columns, rows)


@messages.command()
def change(
    name: _Name,
    summary_at: _Hour = None,
    no_summary: Annotated[bool, typer.Option("--no-summary", help="Stop the summary.")] = False,
    alerts: Annotated[bool | None, _ALERTS] = None,
    label: Annotated[str | None, _LABEL] = None,
) -> None:
    """Change what a destination is sent. What you don't name stays as it is."""
    with connect() as client:
        if not (old := next((d for d in client.destinations.of() if d.name == name), None)):
            raise BarncountError(f"there is no {name}")
        hour = optional(old, "summary_hour") if summary_at is None else summary_at
        client.destinations.update(
            name,
            label=old.label if label is None else label,
            alerts=old.alerts if alerts is None else alerts,
            summary_hour=None if no_summary else hour,
        )


@messages.command("test")
def send_test(
    name: _Name,
    summary: Annotated[bool, typer.Option("--summary", help="Send today's summary.")] = False,
) -> None:
    """Send a message now, and say why if it doesn't arrive."""
    with connect() as client:
        client.destinations.test(name, summary=summary)
    print("Sent.", file=sys.stderr)


@messages.command()
def delete(name: _Name) -> None:
    """Send a destination nothing more."""
    with connect() as client:
        client.destinations.delete(name)
