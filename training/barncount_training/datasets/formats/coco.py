"""COCO detection files. A listed image without labels has no animals."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from barncount.common.errors import DatasetError
from barncount_training.datasets.files import Files, shaped, split_in
from barncount_training.datasets.sheet import Labels, Mark, Sheet, rejecting

_CROWD = "a crowd label; give each animal its own box"


class _Image(Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None
    lighting: object = None
    occlusion: object = None
    density: object = None


class _Annotation(Struct):
    category_id: int | str
    bbox: tuple[float, float, float, float]
    segmentation: list[list[float] | float] | dict[str, object] | None = None
    iscrowd: int | bool = 0
    attributes: object = None


class _Category(Struct):
    id: int | str
    name: str


class _Coco(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[dict[str, Any]] = []


def read(files: Files) -> Labels:
    labels = Labels()
    for path, content in files.json(labels.rejected):
        if "images" in content and ("categories" in content or "annotations" in content):
            with rejecting(labels.rejected, files.place(path)):
                _read_file(files, path, shaped(content, _Coco), labels)
    return labels


def _read_file(files: Files, path: Path, coco: _Coco, labels: Labels) -> None:
    file, split = files.place(path), split_in(files.place(path))
    ids = Counter(str(image.id) for image in coco.images)
    if repeated := [id_ for id_, uses in ids.items() if uses > 1]:
        raise DatasetError(f"several images have the id {repeated[0]}")
    names = {str(category.id): category.name for category in coco.categories}
    labels.declared.update(names.values())
    sheets = {}
    for image in coco.images:
        with rejecting(labels.rejected, file):
            sheets[str(image.id)] = Sheet(
                f"{file}, {image.file_name}",
                files.picture(image.file_name, path, split),
                split,
                size=(image.width, image.height) if image.width and image.height else None,
                conditions={
                    name: value
                    for name in ("lighting", "occlusion", "density")
                    if isinstance(value := getattr(image, name), str)
                },
            )
    for row, annotation in enumerate(coco.annotations):
        place, image_id = f"{file}, annotations[{row}]", annotation.get("image_id")
        # A table of ids with one gap in it exports them all as 1.0.
        image_id = f"{image_id:.15g}" if isinstance(image_id, float) else str(image_id)
        if image_id not in ids:
            labels.rejected.append(f"{place}: it names the unknown image {image_id}")
        elif sheet := sheets.get(image_id):
            with rejecting(sheet.rejected, place):
                sheet.marks.append(_mark(place, shaped(annotation, _Annotation), names))
    labels.sheets += sheets.values()


def _mark(place: str, annotation: _Annotation, names: dict[str, str]) -> Mark:
    if (name := names.get(str(annotation.category_id))) is None:
        raise DatasetError(f"it names the unknown category {annotation.category_id}")
    corners = np.reshape(annotation.bbox, (2, 2)).cumsum(axis=0)
    outline = None
    match annotation.segmentation:
        case [list(points)] if len(points) >= 6 and len(points) % 2 == 0:
            outline = np.reshape(points, (-1, 2))
    attributes = annotation.attributes  # CVAT writes them.
    occluded = isinstance(attributes, dict) and attributes.get("occluded") is True
    # CVAT flags every brush mask as a crowd, because COCO uses run lengths only for crowds.
    is_cvat_mask = isinstance(attributes, dict) and isinstance(annotation.segmentation, dict)
    fault = _CROWD if annotation.iscrowd and not is_cvat_mask else ""
    return Mark(place, name, "box", corners, outline, occluded, fault)
