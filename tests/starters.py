"""The labels of this release's starters, so that no test depends on their version numbers."""

from barncount.inference.repository import STARTERS, list_versions

_VERSIONS = dict(sorted(list_versions([STARTERS])))
PIG, CHICKEN = (f"{name}:{_VERSIONS[name]}" for name in ("pig", "chicken"))
