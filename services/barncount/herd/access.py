"""What a key may do."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from barncount.errors import ServiceError
from barncount.herd import names

Role: TypeAlias = Literal["ingest", "read", "manage"]


@dataclass(frozen=True)
class Grant:
    role: Role
    farms: frozenset[str] | None
    """None is every farm."""

    def require(self, role: Role) -> None:
        if self.role not in (role, "manage"):
            raise ServiceError(
                "PERMISSION_DENIED", f"this call needs the role {role}; the key has {self.role}"
            )

    def reaches(self, farms: frozenset[str] | None) -> bool:
        return self.farms is None or (farms is not None and farms <= self.farms)

    def farm(self, resource: str) -> str:
        """Parse a farm's resource name, and refuse a farm that is not the key's."""
        return self._own(names.parse_farm(resource))

    def child(self, resource: str, kind: Literal["pen", "camera"]) -> tuple[str, str]:
        farm, name = names.parse_child(resource, kind)
        return self._own(farm), name

    def _own(self, farm: str) -> str:
        if not self.reaches(frozenset([farm])):
            raise ServiceError("PERMISSION_DENIED", f"the key is not for {names.farm_name(farm)}")
        return farm
