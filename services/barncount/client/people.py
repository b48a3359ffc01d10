"""`Client.people`: people and their roles."""

from collections.abc import Iterable, Iterator
from typing import cast

from barncount.client.connection import Connection
from barncount.common.errors import ServiceError
from barncount.domain.access import ALL_FARMS, Role
from barncount.v1 import keys_pb2
from barncount.v1 import people_pb2 as pb
from barncount.v1.people_pb2_grpc import PeopleServiceStub


class People:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, PeopleServiceStub(connection.channel)
        self._call = connection.call

    def invite(
        self, address: str, role: Role, farms: Iterable[str] = (), *, all_farms: bool = False
    ) -> pb.InvitePersonResponse:
        request = pb.InvitePersonRequest(address=address, roles=_roles(role, farms, all_farms))
        return self._call(self._stub.InvitePerson, request)

    def new_link(self, address: str) -> pb.InvitePersonResponse:
        """For a forgotten password, or a lost invitation."""
        return self._call(self._stub.InvitePerson, pb.InvitePersonRequest(address=address))

    def all(self) -> Iterator[pb.Person]:
        for page in self._connection.pages(self._stub.ListPeople, pb.ListPeopleRequest()):
            yield from page.people

    def set_role(
        self, address: str, role: Role, farms: Iterable[str] = (), *, all_farms: bool = False
    ) -> None:
        request = pb.SetRoleRequest(address=address, roles=_roles(role, farms, all_farms))
        self._call(self._stub.SetRole, request)

    def remove(
        self, address: str, farms: Iterable[str] = (), *, all_farms_role: bool = False
    ) -> None:
        """By default, from all the farms that the caller manages."""
        request = pb.RemovePersonRequest(
            address=address, farms=farms, all_farms_role=all_farms_role
        )
        self._call(self._stub.RemovePerson, request)


def roles_by_farm(roles: pb.Roles) -> dict[str, Role]:
    """By names such as farms/north, in order. A role on all farms is first, as `ALL_FARMS`."""
    numbers = {ALL_FARMS: roles.all_farms, **roles.farms}
    return {farm: role_word(number) for farm, number in sorted(numbers.items()) if number}


def role_number(role: Role) -> keys_pb2.Role.ValueType:
    return keys_pb2.Role.Value(f"ROLE_{role.upper()}")


def role_word(number: keys_pb2.Role.ValueType) -> Role:
    return cast(Role, keys_pb2.Role.Name(number).removeprefix("ROLE_").lower())


def _roles(role: Role, farms: Iterable[str], all_farms: bool) -> pb.Roles:
    number = role_number(role)
    roles = pb.Roles(
        all_farms=number if all_farms else keys_pb2.ROLE_UNSPECIFIED,
        farms=dict.fromkeys(farms, number),
    )
    if not (roles.all_farms or roles.farms):  # The API would take it for a password's reset.
        raise ServiceError("INVALID_ARGUMENT", "name a farm, or choose all farms")
    return roles
