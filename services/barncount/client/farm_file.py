"""Read farm.yaml."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml
from msgspec import Meta, Struct

from barncount.errors import ServiceError
from barncount.v1 import common_pb2
from barncount.v1 import farms_pb2 as pb

_MAX_BYTES = 4 * 2**20
_MAX_VALUES = 1_000_000
_SPECIES = {"pig": common_pb2.SPECIES_PIG, "chicken": common_pb2.SPECIES_CHICKEN}
_Whole = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class _Pen(Struct, forbid_unknown_fields=True):
    name: str
    species: str
    floor_area_m2: float | None = None
    expected_count: _Whole | None = None
    window_seconds: _Whole | None = None


class _View(Struct, forbid_unknown_fields=True):
    pen: str
    zone: list[tuple[float, float]] = []
    floor: str = ""
    floor_area_m2: float | None = None


class _Camera(Struct, forbid_unknown_fields=True):
    name: str
    url: str | None = None
    every_seconds: float | None = None
    views: list[_View] = []


class _Farm(Struct, forbid_unknown_fields=True):
    farm: str
    time_zone: str = ""
    pens: list[_Pen] = []
    cameras: list[_Camera] = []


_FIELDS = {name for kind in (_Pen, _View, _Camera, _Farm) for name in kind.__struct_fields__}


def read_farm_file(path: str | Path) -> pb.Farm:
    with open(path, "rb") as file:
        content = file.read(_MAX_BYTES + 1)
    try:
        if len(content) > _MAX_BYTES:
            raise ValueError("it is over 4 MB")
        root = yaml.compose(content, yaml.SafeLoader)
        if root is None:
            raise ValueError("it is empty")
        return _message(msgspec.convert(_Plain().of(root), _Farm, strict=False))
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


class _Plain:
    """Keeps every scalar as typed. YAML would make a pen named 010 into 8, and `no` into False."""

    def __init__(self) -> None:
        self._values = 0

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
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                inherited |= self.of(value)
            elif str(key.value) in own:
                raise ValueError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
            # A setting left blank is unset. The 5 of a stray 24,5 is blank too, and is refused.
            elif not (value.tag.endswith(":null") and str(key.value) in _FIELDS):
                own[str(key.value)] = self.of(value)
        return inherited | own


def _message(farm: _Farm) -> pb.Farm:
    message = pb.Farm(name=f"farms/{farm.farm.removeprefix('farms/')}", time_zone=farm.time_zone)
    for pen in farm.pens:
        species = _SPECIES.get(pen.species.lower().removesuffix("s"))
        if species is None:
            raise ValueError(f"pen {pen.name}: the species is pig or chicken, not {pen.species}")
        message.pens.add(
            id=pen.name,
            species=species,
            floor_area_m2=pen.floor_area_m2,
            expected_count=pen.expected_count,
            window_seconds=pen.window_seconds,
        )
    for camera in farm.cameras:
        added = message.cameras.add(
            id=camera.name, url=camera.url, every_seconds=camera.every_seconds
        )
        for view in camera.views:
            zone = [common_pb2.Point(x=x, y=y) for x, y in view.zone]
            added.views.add(
                pen=view.pen, zone=zone, floor=view.floor, floor_area_m2=view.floor_area_m2
            )
    return message
