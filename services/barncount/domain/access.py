"""What a key or a person may do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

from barncount.common.errors import ServiceError
from barncount.domain import names

Role: TypeAlias = Literal["ingest", "read", "keep", "manage", "job"]
Roles: TypeAlias = Mapping[str, Role]
"""By the farm's name, or `ALL_FARMS`."""

ALL_FARMS = ""
PERSONAL_ROLES: tuple[Role, ...] = ("read", "keep", "manage")
SESSION_PREFIX = "bcs_"
_INCLUDED: dict[Role, tuple[Role, ...]] = {
    "keep": ("read",),
    "manage": ("ingest", "read", "keep"),
}


def includes(held: Role, needed: Role) -> bool:
    return held == needed or needed in _INCLUDED.get(held, ())


def farms_with(roles: Roles, needed: Role) -> frozenset[str] | None:
    """None is every farm."""
    farms = frozenset(farm for farm, held in roles.items() if includes(held, needed))
    return None if ALL_FARMS in farms else farms


@dataclass(frozen=True)
class Grant:
    """A role on some farms. A person's is `narrowed` to the farms where they may make the call."""

    role: Role
    farms: frozenset[str] | None
    """None is every farm."""
    key_id: int | None = field(default=None, compare=False)
    who: str = field(default="", compare=False)
    """A person's address, or a key's label and number."""
    personal_roles: Roles | None = None
    """None for a key."""
    session: bytes | None = field(default=None, compare=False)
    """The digest of the session's token, if the call came with one."""

    @property
    def task(self) -> int | None:
        """The key's id, where it was made for a training run or a recount's chunk."""
        return self.key_id if self.key_id and self.key_id < 0 else None

    @property
    def address(self) -> str | None:
        return None if self.personal_roles is None else self.who

    @property
    def roles(self) -> Roles:
        if self.personal_roles is not None:
            return self.personal_roles
        return dict.fromkeys([ALL_FARMS] if self.farms is None else self.farms, self.role)

    def narrowed(self, role: Role) -> Self:
        """For the farms on which the caller has this role. Refuses one who has it on none."""
        farms = farms_with(self.roles, role)
        if farms == frozenset():
            but = "you have it on no farm" if self.address else f"the key has {self.role}"
            raise ServiceError("PERMISSION_DENIED", f"this call needs the role {role}; {but}")
        return replace(self, role=role, farms=farms) if self.address else self

    def manages(self, *farms: str) -> bool:
        """These farms, among which may be `ALL_FARMS`."""
        managed = farms_with(self.roles, "manage")
        return managed is None or managed.issuperset(farms)

    def reaches(self, farms: frozenset[str] | None) -> bool:
        return self.farms is None or (farms is not None and farms <= self.farms)

    def reaches_farm(self, farm: str) -> bool:
        return self.farms is None or farm in self.farms

    def farm(self, resource: str) -> str:
        """Parse a farm's resource name, and refuse a farm that is not the caller's."""
        return self._own(names.parse_farm(resource))

    def child(self, resource: str, kind: names.Kind) -> tuple[str, str]:
        farm, name = names.parse_child(resource, kind)
        return self._own(farm), name

    def numbered(self, resource: str, kind: names.Kind) -> tuple[str, int]:
        farm, number = self.child(resource, kind)
        if not re.fullmatch("[0-9]{1,9}", number):
            raise ServiceError("INVALID_ARGUMENT", f"{resource} must end in a number")
        return farm, int(number)

    def scope(self, resource: str, *kinds: names.Kind) -> tuple[str, str, str]:
        """Parse a farm, or a child of these kinds: the farm, the kind, and the child or ""."""
        for kind in kinds:
            if names.kind_of(resource) == kind:
                farm, name = self.child(resource, kind)
                return farm, kind, name
        return self.farm(resource), "farm", ""

    def _own(self, farm: str) -> str:
        if not self.reaches_farm(farm):
            fault = f"you need the role {self.role} on" if self.address else "the key is not for"
            raise ServiceError("PERMISSION_DENIED", f"{fault} {names.farm_name(farm)}")
        return farm
