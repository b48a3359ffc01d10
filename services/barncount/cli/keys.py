"""barncount keys"""

import sys
from datetime import UTC
from typing import Annotated, Literal

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FormatOption
from barncount.cli.rows import local_time, print_rows
from barncount.cli.servers import need_server_extra
from barncount.common.fields import enum_word

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@keys.command()
def create(
    role: Annotated[
        Literal["ingest", "read", "keep", "manage"], typer.Option(help="What it may do.")
    ],
    farms: Annotated[list[str] | None, typer.Argument(metavar="[farms/FARM]...")] = None,
    all_farms: Annotated[bool, typer.Option("--all-farms", help="Future farms too.")] = False,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
) -> None:
    """Make a key, and print its secret."""
    with connect() as client:
        made = client.create_key(role, farms or (), all_farms=all_farms, label=label)
    print(f"Made {made.key.name}. Its secret is shown only now:", file=sys.stderr)
    print(made.secret)


@keys.command("list")
def list_keys(output: FormatOption = "table") -> None:
    """List the keys, without their secrets."""
    with connect() as client:
        rows = (
            {
                "name": key.name,
                "role": enum_word(key, "role"),
                "farms": "all" if key.all_farms else " ".join(key.farms),
                "label": key.label,
                "created": local_time(key.create_time, UTC),
                "revoked": local_time(key.revoke_time, UTC),
            }
            for key in client.list_keys()
        )
        print_rows(output, ("name", "role", "farms", "label", "revoked"), rows)


@keys.command()
def revoke(name: Annotated[str, typer.Argument(metavar="keys/NUMBER")]) -> None:
    """Revoke a key. This cannot be undone."""
    with connect() as client:
        client.revoke_key(name)


@keys.command()
def bootstrap() -> None:
    """Make the first key for all farms, by writing to BARNCOUNT_DATABASE_URL, and print it."""
    need_server_extra()
    from barncount.server.app.serving import admin_key
    from barncount.server.app.settings import Settings

    print(admin_key(Settings.read(), "bootstrap"))
