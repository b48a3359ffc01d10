"""Labelme: one JSON file for each picture, with points, rectangles, circles and polygons."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import Struct

from barncount_training.datasets.files import Files, shaped
from barncount_training.datasets.sheet import Labels, Mark, Sheet, rejecting

_CONDITIONS = {
    **dict.fromkeys(("bright", "regular", "dark", "infrared"), "lighting"),
    **dict.fromkeys(("slight", "heavy"), "occlusion"),
}


class _Shape(Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, object] | None = None


class _File(Struct, rename="camel"):
    shapes: list[object]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None
    flags: dict[str, object] | None = None


def read(files: Files) -> Labels:
    labels = Labels()
    for path, content in files.json(labels.rejected):
        if "shapes" in content:
            with rejecting(labels.rejected, files.place(path)):
                labels.sheets.append(_sheet(files, path, shaped(content, _File)))
    return labels


def _sheet(files: Files, path: Path, file: _File) -> Sheet:
    namesakes, split = files.namesakes(path), files.split_of(path)
    if len(namesakes) == 1:  # The name inside is stale once files are renamed.
        picture = namesakes[0]
    else:
        picture = files.picture(file.image_path or path.name, path, split)
    sheet = Sheet(files.place(path), picture, split)
    if file.image_width and file.image_height:
        sheet.size = file.image_width, file.image_height
    sheet.conditions = {_CONDITIONS[f]: f for f in _ticked(file.flags) if f in _CONDITIONS}
    animals: dict[object, Mark] = {}
    for number, content in enumerate(file.shapes, 1):
        with rejecting(sheet.rejected, place := f"{sheet.place}, shape {number}"):
            shape = shaped(content, _Shape)
            mark = _mark(place, shape)
            # Polygons of one group are the parts of one animal, seen on both sides of a rail.
            is_part = mark.kind == "polygon" and shape.group_id is not None
            key = (shape.label.casefold(), shape.group_id) if is_part else number
            animals[key] = mark.joined(animals[key]) if key in animals else mark
    sheet.marks = list(animals.values())
    return sheet


def _mark(place: str, shape: _Shape) -> Mark:
    kind, points = (shape.shape_type or "polygon").lower(), np.array(shape.points)
    mark = Mark(place, shape.label, "box", points, occluded="occluded" in _ticked(shape.flags))
    if kind == "point" and len(points) == 1:
        return replace(mark, kind="point")
    if kind == "polygon" and len(points) > 2:
        return replace(mark, kind="polygon")
    if kind == "circle" and len(points) == 2:
        radius = np.linalg.norm(points[1] - points[0])
        return replace(mark, points=np.array([points[0] - radius, points[0] + radius]))
    if kind in ("rectangle", "rotation", "oriented_rectangle", "mask") and len(points) > 1:
        return mark
    return replace(mark, fault=f"a {kind} of {len(points)} points marks no animal")


def _ticked(flags: dict[str, object] | None) -> list[str]:
    return [name.lower() for name, ticked in (flags or {}).items() if ticked is True]
