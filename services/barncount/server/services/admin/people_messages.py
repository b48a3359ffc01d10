"""Roles and ways to sign in, to and from the API's messages."""

from barncount.client.people import role_number, role_word
from barncount.common.errors import ServiceError
from barncount.domain.access import ALL_FARMS, PERSONAL_ROLES, Grant, Role, Roles
from barncount.domain.names import farm_name
from barncount.domain.people import Person
from barncount.v1 import people_pb2 as pb
from barncount.v1.keys_pb2 import ROLE_UNSPECIFIED

_MAX_FARMS = 1000


def read_roles(message: pb.Roles, grant: Grant) -> dict[str, Role]:
    """Refuses a farm that is not the caller's."""
    if len(message.farms) > _MAX_FARMS:
        raise ServiceError("INVALID_ARGUMENT", f"name up to {_MAX_FARMS} farms at a time")
    numbers = {grant.farm(farm): number for farm, number in message.farms.items()}
    if message.all_farms:
        if not grant.reaches(None):
            raise ServiceError(
                "PERMISSION_DENIED", "only a manager of all farms can give a role on them all"
            )
        numbers[ALL_FARMS] = message.all_farms
    if not {*numbers.values()} <= {*map(role_number, PERSONAL_ROLES)}:
        raise ServiceError("INVALID_ARGUMENT", "a person's role is read, keep or manage")
    return {farm: role_word(number) for farm, number in numbers.items()}


def write_roles(roles: Roles) -> pb.Roles:
    numbers = {farm: role_number(role) for farm, role in roles.items()}
    everywhere = numbers.pop(ALL_FARMS, ROLE_UNSPECIFIED)
    return pb.Roles(all_farms=everywhere, farms={farm_name(f): n for f, n in numbers.items()})


def method_of(person: Person) -> pb.SignInMethod.ValueType:
    if person.subject:
        return pb.SIGN_IN_METHOD_PROVIDER
    return pb.SIGN_IN_METHOD_PASSWORD if person.password_hash else pb.SIGN_IN_METHOD_UNSPECIFIED
