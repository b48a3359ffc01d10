"""Read a YAML file as people type it, without ever quoting it, as it may hold passwords."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from barncount.common.errors import ServiceError
from barncount.common.typed_numbers import doubt_about

Shape = TypeVar("Shape")
Outcome = TypeVar("Outcome")
_MAX_BYTES = 4 * 2**20
_MAX_VALUES, _MAX_DEPTH = 1_000_000, 50
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # In C it is many times as fast.


def read_yaml(
    path: str | Path, shape: type[Shape], fields: Collection[str], make: Callable[[Shape], Outcome]
) -> Outcome:
    """`fields` may be left blank. `make` may raise ValueError."""
    with open(path, "rb") as file:
        content = file.read(_MAX_BYTES + 1)
    try:
        if len(content) > _MAX_BYTES:
            raise ValueError("it is over 4 MB")
        root = _compose(content)
        if root is None:
            raise ValueError("it is empty")
        return make(msgspec.convert(_Plain(fields).of(root), shape, strict=False))
    except yaml.MarkedYAMLError as error:  # Its own text quotes the line, password and all.
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        fault = f"{where}{error.problem}"
    except yaml.YAMLError:
        fault = "it is not text in UTF-8; save it as that"
    except RecursionError:
        fault = "it is nested too deeply"
    except ValueError as error:
        fault = str(error).replace("$.", "").replace("got `str`", "got text")
    raise ServiceError("INVALID_ARGUMENT", f"{path}: {fault}")


def _compose(content: bytes) -> yaml.Node | None:
    depth = 0
    for event in yaml.parse(content, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:  # It would overflow the C loader's stack.
            raise RecursionError
    root: yaml.Node | None = yaml.compose(content, _LOADER)
    return root


class _Plain:
    """Keeps every scalar as typed. YAML would make a pen named 010 into 8, and `no` into False."""

    def __init__(self, fields: Collection[str]) -> None:
        self._fields, self._values = fields, 0

    def of(self, node: yaml.Node) -> Any:
        self._values += 1
        if self._values > _MAX_VALUES:
            raise ValueError("its aliases repeat too much")
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return f"0{node.value}" if re.fullmatch(r"\.\d+", node.value) else node.value
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            is_plain = all(isinstance(each, yaml.ScalarNode) for each in (key, value))
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                inherited |= self.of(value)
            elif str(key.value) in own:
                raise ValueError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
            elif is_plain and (doubt := doubt_about(key.value, value.value)):
                raise ValueError(f"line {key.start_mark.line + 1}: {doubt}")
            # A setting left blank is unset. The 5 of a stray 24,5 is blank too, and is refused.
            elif not (value.tag.endswith(":null") and str(key.value) in self._fields):
                own[str(key.value)] = self.of(value)
        return inherited | own
