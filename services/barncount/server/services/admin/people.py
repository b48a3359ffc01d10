"""PeopleService. A manager sees and changes only the roles on the farms that they manage."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import Connection

from barncount.client.wire import timestamp
from barncount.common.errors import ServiceError
from barncount.domain.access import ALL_FARMS, Grant, Role, Roles
from barncount.domain.people import Person, clean_address, place_of
from barncount.server.rpc.paging import Name, Page
from barncount.server.rpc.routes import needs
from barncount.server.services.admin.people_messages import method_of, read_roles, write_roles
from barncount.server.store import people
from barncount.server.store.audit import note_by_name
from barncount.server.store.database import Database
from barncount.server.store.destinations import farms_of, mail_to, remove_from
from barncount.server.store.lookup import find_farm
from barncount.v1 import people_pb2 as pb


class PeopleService:
    descriptor = pb.DESCRIPTOR.services_by_name["PeopleService"]

    def __init__(self, database: Database, web_url: str | None) -> None:
        self._database, self._web_url = database, web_url

    @needs("manage")
    def invite_person(
        self, request: pb.InvitePersonRequest, grant: Grant
    ) -> pb.InvitePersonResponse:
        address, roles = _another(request.address, grant), read_roles(request.roles, grant)
        with self._database.write() as connection:
            people.lock_people(connection)
            _require_farms(connection, roles)
            person = people.find_person(connection, address=address) or Person(address)
            carried: dict[str, Role] = {}
            for earlier in people.invitations_of(connection, address):
                if grant.manages(*(earlier.roles or person.roles)):
                    carried |= earlier.roles
                    people.narrow_invitation(connection, earlier, {})
            for farm, role in roles.items():
                text = f"Invited {address} to {place_of(farm)}, with the role {role}"
                note_by_name(connection, grant, farm, text)
            if not roles:
                if not carried:
                    _require_reset(grant, person)
                for farm in carried or person.roles:
                    note_by_name(connection, grant, farm, f"Made a new link for {address}")
            token, until = people.create_invitation(connection, grant, address, carried | roles)
        url = f"{self._web_url}/join?token={token}" if self._web_url else ""
        return pb.InvitePersonResponse(token=token, expire_time=timestamp(until), url=url)

    @needs("manage")
    def list_people(self, request: pb.ListPeopleRequest, grant: Grant) -> pb.ListPeopleResponse:
        page = Page(request, Name, "")
        invited: dict[str, dict[str, Role]] = defaultdict(dict)
        with self._database.read() as connection:
            joined = {p.address: p for p in people.everyone(connection) if _seen(grant, p.roles)}
            for invitation in people.all_invitations(connection):
                if roles := _seen(grant, invitation.roles):
                    invited[invitation.address] |= roles
        later = sorted(address for address in {*joined, *invited} if address > page.after)
        addresses, token = page.cut(later, str)
        messages = [
            pb.Person(
                address=person.address,
                roles=write_roles(_seen(grant, person.roles)),
                invited_roles=write_roles(invited[person.address]),
                method=method_of(person),
            )
            for person in (joined.get(address, Person(address)) for address in addresses)
        ]
        return pb.ListPeopleResponse(people=messages, next_page_token=token)

    @needs("manage")
    def set_role(self, request: pb.SetRoleRequest, grant: Grant) -> pb.SetRoleResponse:
        address, roles = _another(request.address, grant), read_roles(request.roles, grant)
        if not roles:
            raise ServiceError("INVALID_ARGUMENT", "name a role and a farm")
        with self._database.write() as connection:
            people.lock_people(connection)
            _require_farms(connection, roles)
            person = people.find_person(connection, address=address)
            if not (person and _seen(grant, person.roles)):
                raise _not_joined(address)
            _withdraw(connection, address, roles)
            people.save_person(connection, replace(person, roles={**person.roles, **roles}))
            for farm, role in roles.items() - person.roles.items():
                text = f"Gave {address} the role {role} on {place_of(farm)}"
                note_by_name(connection, grant, farm, text)
        return pb.SetRoleResponse()

    @needs("manage")
    def remove_person(
        self, request: pb.RemovePersonRequest, grant: Grant
    ) -> pb.RemovePersonResponse:
        address = _another(request.address, grant)
        named = {*map(grant.farm, request.farms), *([ALL_FARMS] if request.all_farms_role else [])}
        with self._database.write() as connection:
            people.lock_people(connection)
            person = people.find_person(connection, address=address) or Person(address)
            links = people.invitations_of(connection, address)
            held = {*person.roles, *(farm for link in links for farm in link.roles)}
            if not (farms := set(filter(grant.manages, held & (named or held)))):
                where = "there" if named else "on your farms"
                raise ServiceError("NOT_FOUND", f"{address} has no role or invitation {where}")
            _withdraw(connection, address, farms)
            person = replace(person, roles=_without(person.roles, farms))
            people.save_person(connection, person)
            _stop_mail(connection, grant, person, named)
            for farm in farms:
                note_by_name(connection, grant, farm, f"Removed {address} from {place_of(farm)}")
        return pb.RemovePersonResponse()


def _another(text: str, grant: Grant) -> str:
    if (address := clean_address(text)) == grant.address:
        raise ServiceError("FAILED_PRECONDITION", "that is your own address; ask another manager")
    return address


def _require_farms(connection: Connection, roles: Roles) -> None:
    for farm in roles.keys() - {ALL_FARMS}:
        find_farm(connection, farm)


def _require_reset(grant: Grant, person: Person) -> None:
    if not _seen(grant, person.roles):
        raise _not_joined(person.address)
    if not grant.manages(*person.roles):
        raise ServiceError(
            "PERMISSION_DENIED",
            f"{person.address} also has farms that you don't manage; ask someone who manages "
            "them all",
        )


def _not_joined(address: str) -> ServiceError:
    return ServiceError("NOT_FOUND", f"{address} has not joined any of your farms; invite them")


def _withdraw(connection: Connection, address: str, farms: Collection[str]) -> None:
    """Or an open link would undo a later change of role."""
    for invitation in people.invitations_of(connection, address):
        people.narrow_invitation(connection, invitation, _without(invitation.roles, farms))


def _stop_mail(connection: Connection, grant: Grant, person: Person, named: set[str]) -> None:
    """About the farms that were named, or else the caller's, unless they can still read them."""
    everywhere = ALL_FARMS in named or not named
    scope = grant if everywhere else replace(grant, farms=frozenset(named))
    rows = mail_to(connection, person.address)
    theirs = farms_of(connection, rows)
    for row in rows:
        gone = [
            farm
            for farm in theirs[row.id]
            if scope.reaches_farm(farm.name) and not person.grant.reaches_farm(farm.name)
        ]
        if gone and (scope.farms is None or not row.all_farms):
            remove_from(connection, grant, row, gone)


def _seen(grant: Grant, roles: Roles) -> Roles:
    return {farm: role for farm, role in roles.items() if grant.manages(farm)}


def _without(roles: Roles, farms: Collection[str]) -> Roles:
    return {farm: role for farm, role in roles.items() if farm not in farms}
