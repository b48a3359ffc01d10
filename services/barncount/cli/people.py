"""barncount people"""

import os
import sys
from datetime import UTC
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from barncount.cli.connection import connect
from barncount.cli.options import FormatOption
from barncount.cli.rows import print_rows
from barncount.common.fields import enum_word

if TYPE_CHECKING:
    from barncount.v1.people_pb2 import InvitePersonResponse, Roles

people = typer.Typer(help="Invite people, give them roles, and sign in.", no_args_is_help=True)

Address = Annotated[str, typer.Argument(metavar="ADDRESS", help="An e-mail address.")]
Farms = Annotated[list[str] | None, typer.Argument(metavar="[farms/FARM]...")]
AllFarms = Annotated[bool, typer.Option("--all-farms", help="Future farms too.")]
RoleOption = Annotated[Literal["read", "keep", "manage"], typer.Option(help="What they may do.")]


@people.command()
def invite(
    address: Address, role: RoleOption, farms: Farms = None, all_farms: AllFarms = False
) -> None:
    """Print a link with which someone joins. You send it to them."""
    with connect() as client:
        _print_link(client.people.invite(address, role, farms or (), all_farms=all_farms))


@people.command("new-link")
def new_link(address: Address) -> None:
    """Print a link for someone who forgot their password, or lost their invitation."""
    with connect() as client:
        _print_link(client.people.new_link(address))


@people.command("list")
def list_people(output: FormatOption = "table") -> None:
    """List the people of the farms that you manage."""
    with connect() as client:
        rows = (
            {
                "address": person.address,
                "roles": _listed(person.roles),
                "invited": _listed(person.invited_roles),
                "signs_in_with": enum_word(person, "method") if person.method else None,
            }
            for person in client.people.all()
        )
        print_rows(output, ("address", "roles", "invited", "signs_in_with"), rows)


@people.command("set-role")
def set_role(
    address: Address, role: RoleOption, farms: Farms = None, all_farms: AllFarms = False
) -> None:
    """Give someone who has joined a role on these farms."""
    with connect() as client:
        client.people.set_role(address, role, farms or (), all_farms=all_farms)


@people.command()
def remove(
    address: Address,
    farms: Farms = None,
    all_farms_role: Annotated[
        bool, typer.Option("--all-farms-role", help="Only their role on all farms.")
    ] = False,
) -> None:
    """Remove someone from these farms, or else from all that you manage."""
    with connect() as client:
        client.people.remove(address, farms or (), all_farms_role=all_farms_role)


@people.command("sign-in")
def sign_in(address: Address) -> None:
    """Ask for your password, and print a session's token to use as BARNCOUNT_API_KEY."""
    from barncount.client import Client
    from barncount.client.sessions import NO_KEY

    with Client(api_key=NO_KEY) as client:
        print(client.sessions.sign_in(address, _ask("Password")).token)


@people.command("sign-out")
def sign_out() -> None:
    """End the session in BARNCOUNT_API_KEY."""
    with connect() as client:
        client.sessions.sign_out()


@people.command()
def password() -> None:
    """Change your password, and end your other sessions."""
    with connect() as client:
        client.sessions.change_password(_ask("Current password"), _ask("New password", twice=True))


def _ask(prompt: str, twice: bool = False) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline()
    return str(typer.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))


def _print_link(made: "InvitePersonResponse") -> None:
    until = made.expire_time.ToDatetime(UTC)
    print(f"Send them this link. It works once, until {until:%Y-%m-%d %H:%M} UTC:", file=sys.stderr)
    print(made.url or f"{os.environ.get('BARNCOUNT_WEB', 'https://HOST')}/join?token={made.token}")


def _listed(roles: "Roles") -> str | None:
    from barncount.client.people import roles_by_farm

    pairs = roles_by_farm(roles).items()
    return ", ".join(f"{role} {farm or 'all farms'}" for farm, role in pairs) or None
