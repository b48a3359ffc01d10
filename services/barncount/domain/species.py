"""The animals that barncount counts."""

from typing import Literal, TypeAlias

Species: TypeAlias = Literal["pig", "chicken"]
