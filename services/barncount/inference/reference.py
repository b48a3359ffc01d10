"""NAME[:VERSION], by which commands, settings and requests name a model."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias, TypeVar, get_args

from barncount.common.errors import ModelError
from barncount.domain.species import Species

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")
THOROUGH_SUFFIX = "-thorough"
STARTER_NAMES = {
    species + suffix: species for species in get_args(Species) for suffix in ("", THOROUGH_SUFFIX)
}
"""The names that are reserved for the starters, each with its species."""

Label: TypeAlias = tuple[str, int]
"""A model's name and version."""
Candidate = TypeVar("Candidate")


@dataclass(frozen=True)
class Reference:
    name: str
    version: int | None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(rf"({NAME.pattern})(?::([0-9]{{1,9}}))?", text)):
            raise ModelError(f"{text[:80]!r} is not NAME or NAME:VERSION")
        return cls(found[1], int(found[2]) if found[2] else None)

    def resolve(
        self,
        labels: Mapping[Candidate, Label],
        preference: Callable[[Candidate], tuple[bool, ...]] = lambda _: (),
    ) -> Candidate | None:
        """Of the candidates that match, the most preferred, and of those the newest."""
        matches = (
            candidate
            for candidate, (name, version) in labels.items()
            if name == self.name and self.version in (None, version)
        )
        return max(matches, key=lambda each: (preference(each), labels[each]), default=None)
