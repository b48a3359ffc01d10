"""barncount alerts and barncount webhooks"""

import sys
from functools import cache
from typing import Annotated

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FarmArgument, FormatOption
from barncount.cli.rows import local_time, print_rows
from barncount.common.fields import enum_word
from barncount.common.text import printable

alerts = typer.Typer(help="List and acknowledge alerts.", no_args_is_help=True)
webhooks = typer.Typer(help="Have alerts sent to a url.", no_args_is_help=True)


@alerts.command("list")
def list_alerts(
    farm: Annotated[str, typer.Argument(metavar="[farms/FARM]")] = "",
    resolved: Annotated[bool, typer.Option("--resolved", help="Also list resolved ones.")] = False,
    output: FormatOption = "table",
) -> None:
    """List the open alerts of one farm or of all, newest first."""
    with connect() as client:
        zone_of, rows = cache(client.zone_of), []
        for alert in client.alerts.of(farm, include_resolved=resolved):
            zone = zone_of(alert.name.rpartition("/alerts/")[0])
            times = dict.fromkeys(str(local_time(p.capture_time, zone)) for p in alert.pictures)
            rows.append(
                {
                    "name": alert.name,
                    "kind": enum_word(alert, "kind"),
                    "subject": alert.subject,
                    "opened": local_time(alert.open_time, zone),
                    "acknowledged": local_time(alert.acknowledge_time, zone),
                    "resolved": local_time(alert.resolve_time, zone),
                    "message": alert.message,
                    "camera": alert.pictures[0].camera if alert.pictures else None,
                    "pictures": " ".join(times) or None,
                    "title": alert.title,
                    "pens": " ".join(alert.pens) or None,
                }
            )
    print_rows(output, ("name", "opened", "resolved", "title", "message"), rows)


@alerts.command()
def acknowledge(alert: Annotated[str, typer.Argument(metavar="farms/FARM/alerts/NUMBER")]) -> None:
    """Mark an alert as seen. It stays open until its cause has gone."""
    with connect() as client:
        client.alerts.acknowledge(alert)


@webhooks.command()
def add(farm: FarmArgument, url: str) -> None:
    """Add a webhook, and print the secret that signs its deliveries."""
    with connect() as client:
        made = client.alerts.create_webhook(farm, url)
    print(printable(f"Made {made.webhook.name}. Its secret is shown only now:"), file=sys.stderr)
    print(made.secret)


@webhooks.command("list")
def list_webhooks(farm: FarmArgument, output: FormatOption = "table") -> None:
    """List a farm's webhooks, each with why it last failed."""
    with connect() as client:
        found = client.alerts.webhooks(farm)
    rows = [
        {"name": each.name, "origin": each.origin, "fault": each.fault or None} for each in found
    ]
    print_rows(output, ("name", "origin", "fault"), rows)


@webhooks.command()
def delete(webhook: Annotated[str, typer.Argument(metavar="farms/FARM/webhooks/NUMBER")]) -> None:
    """Delete a webhook."""
    with connect() as client:
        client.alerts.delete_webhook(webhook)
