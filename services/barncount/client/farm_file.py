"""Read farm.yaml."""

from pathlib import Path
from typing import Annotated, cast

import msgspec
from msgspec import Meta, Struct

from barncount.client.wire import SPECIES
from barncount.client.yaml_file import read_yaml
from barncount.domain.species import Species
from barncount.v1 import common_pb2
from barncount.v1 import farms_pb2 as pb
from barncount.vision.zones import MAX_CORNERS

_Whole = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class _Pen(Struct, forbid_unknown_fields=True):
    name: str
    species: str
    barn: str = ""
    floor_area_m2: float | None = None
    expected_count: _Whole | None = None
    window_seconds: _Whole | None = None
    alert_after_seconds: _Whole | None = None
    counting_hours: str = ""
    mean_weight_kg: float | None = None
    max_kg_per_m2: float | None = None
    min_m2_per_animal: float | None = None


class _View(Struct, forbid_unknown_fields=True):
    pen: str
    zone: Annotated[list[tuple[float, float]], Meta(max_length=MAX_CORNERS)] = []
    floor: str = ""
    floor_area_m2: float | None = None


class _Rectangle(Struct, forbid_unknown_fields=True):
    corners: Annotated[list[tuple[float, float]], Meta(max_length=MAX_CORNERS)] = []
    width_m: float = 0
    length_m: float = 0


class _Camera(Struct, forbid_unknown_fields=True):
    name: str
    url: str | None = None
    every_seconds: float | None = None
    handheld: bool = False
    views: list[_View] = []
    rectangle: _Rectangle | None = None


class _Farm(Struct, forbid_unknown_fields=True):
    farm: str
    time_zone: str = ""
    pens: list[_Pen] = []
    cameras: list[_Camera] = []


_KINDS = _Pen, _View, _Rectangle, _Camera, _Farm
_FIELDS = {name for kind in _KINDS for name in kind.__struct_fields__}


def read_farm_file(path: str | Path) -> pb.Farm:
    return read_yaml(path, _Farm, _FIELDS, _message)


def _message(farm: _Farm) -> pb.Farm:
    message = pb.Farm(name=f"farms/{farm.farm.removeprefix('farms/')}", time_zone=farm.time_zone)
    for pen in farm.pens:
        species = SPECIES.get(cast(Species, pen.species.lower().removesuffix("s")))
        if species is None:
            raise ValueError(f"pen {pen.name}: the species is pig or chicken, not {pen.species}")
        settings = msgspec.structs.asdict(pen) | {"species": species}
        message.pens.add(id=settings.pop("name"), **settings)
    for camera in farm.cameras:
        added = message.cameras.add(
            id=camera.name,
            url=camera.url,
            every_seconds=camera.every_seconds,
            handheld=camera.handheld,
        )
        if given := camera.rectangle:
            corners = [common_pb2.Point(x=x, y=y) for x, y in given.corners]
            added.rectangle.CopyFrom(
                pb.Rectangle(corners=corners, width_m=given.width_m, length_m=given.length_m)
            )
        for view in camera.views:
            zone = [common_pb2.Point(x=x, y=y) for x, y in view.zone]
            added.views.add(
                pen=view.pen, zone=zone, floor=view.floor, floor_area_m2=view.floor_area_m2
            )
    return message
