"""What a key may do."""

import re
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from barncount.common.errors import ServiceError
from barncount.domain import names

Role: TypeAlias = Literal["ingest", "read", "keep", "manage", "job"]

_INCLUDED: dict[Role, tuple[Role, ...]] = {
    "keep": ("read",),
    "manage": ("ingest", "read", "keep"),
}


def includes(held: Role, needed: Role) -> bool:
    return held == needed or needed in _INCLUDED.get(held, ())


@dataclass(frozen=True)
class Grant:
    role: Role
    farms: frozenset[str] | None
    """None is every farm."""
    task: int | None = field(default=None, compare=False)
    """The key's own id, where it was made for a training run or a recount's chunk."""
    who: str = field(default="", compare=False)
    """A person's address, or a key's label and number."""

    def require(self, role: Role) -> None:
        if not includes(self.role, role):
            raise ServiceError(
                "PERMISSION_DENIED", f"this call needs the role {role}; the key has {self.role}"
            )

    def reaches(self, farms: frozenset[str] | None) -> bool:
        return self.farms is None or (farms is not None and farms <= self.farms)

    def farm(self, resource: str) -> str:
        """Parse a farm's resource name, and refuse a farm that is not the key's."""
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
        if not self.reaches(frozenset([farm])):
            raise ServiceError("PERMISSION_DENIED", f"the key is not for {names.farm_name(farm)}")
        return farm
