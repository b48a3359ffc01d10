"""COCO detection labels. Categories map by name, and an image without labels has no animals."""

from collections import Counter, defaultdict
from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np
from msgspec import Struct

from barncount.errors import DatasetError, UnreadableError
from barncount.vision.boxes import areas
from barncount.vision.picture import Picture
from barncount_training.datasets.example import Example

_NAMES = {
    "pig": {"pig", "piglet", "hog", "sow", "boar", "swine"},
    "chicken": {"chicken", "chick", "broiler", "hen", "rooster", "bird"},
}


class _Image(Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(Struct):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    segmentation: list[list[float] | float] | dict[str, object] | None = None
    iscrowd: int | bool = 0


class _Category(Struct):
    id: int | str
    name: str


class _Coco(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []


def find_labels(dataset: Path, split: str) -> Path:
    """The COCO file that `dataset` is, or the folder's one file for this split."""
    if not dataset.is_dir():
        return dataset
    files = sorted([*dataset.glob("*.json"), *dataset.glob("*/*.json")])
    named = [f for f in files if split in str(f.relative_to(dataset)).lower()]
    unsplit = [
        f
        for f in files
        if not any(s in str(f.relative_to(dataset)).lower() for s in ("train", "val", "test"))
    ]
    if len(candidates := named or unsplit) == 1:
        return candidates[0]
    listing = ", ".join(str(f.relative_to(dataset)) for f in files) or "none"
    raise DatasetError(f"{dataset}: name the COCO file to use as '{split}' (found: {listing})")


def read_coco(path: Path, species: str | None) -> list[Example]:
    """The file's images with this species' boxes; with no species, with all of their boxes."""
    try:
        coco = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Coco, strict=False)
        annotations = _by_image(coco, species)
        return [_example(path.parent, image, annotations[str(image.id)]) for image in coco.images]
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}") from error
    except (UnicodeError, msgspec.MsgspecError) as error:
        raise DatasetError(f"{path}: not COCO labels in UTF-8: {error}") from error
    except DatasetError as error:
        raise DatasetError(f"{path}: {error}") from error


def _by_image(coco: _Coco, species: str | None) -> dict[str, list[_Annotation]]:
    if not coco.images:
        raise DatasetError("it lists no images")
    image_ids = Counter(str(image.id) for image in coco.images)
    if repeated := [id_ for id_, uses in image_ids.items() if uses > 1]:
        raise DatasetError(f"several images have the id {repeated[0]}")
    names = {str(category.id): category.name for category in coco.categories}
    wanted = {id_ for id_, name in names.items() if not species or _is_species(name, species)}
    if not wanted:
        raise DatasetError(f"no category is named {species} (found: {', '.join(names.values())})")
    grouped = defaultdict(list)
    for annotation in coco.annotations:
        if str(annotation.image_id) not in image_ids:
            raise DatasetError(f"a label names the unknown image {annotation.image_id}")
        if str(annotation.category_id) not in names:
            raise DatasetError(f"a label names the unknown category {annotation.category_id}")
        if str(annotation.category_id) in wanted:
            grouped[str(annotation.image_id)].append(annotation)
    return grouped


def _is_species(name: str, species: str) -> bool:
    return name.strip().lower().removesuffix("s") in _NAMES[species]


def _example(folder: Path, image: _Image, annotations: list[_Annotation]) -> Example:
    path = folder / PureWindowsPath(image.file_name).as_posix()
    try:
        size = Picture.open(path).size
    except UnreadableError as error:
        raise DatasetError(f"{image.file_name}: {error}") from error
    if image.width and image.height and (image.width, image.height) != size:
        raise DatasetError(
            f"{image.file_name} is {size[0]} x {size[1]} upright, "
            f"but was labelled at {image.width:g} x {image.height:g}"
        )
    if any(annotation.iscrowd for annotation in annotations):
        raise DatasetError(f"{image.file_name} has a crowd label; give each animal its own box")
    xywh = np.array([annotation.bbox for annotation in annotations], np.float32).reshape(-1, 2, 2)
    corners = np.sort(xywh.cumsum(axis=1), axis=1)
    boxes = corners.clip(0, np.array(size, np.float32)).reshape(-1, 4)
    if not (areas(boxes) > 0).all():
        bbox = list(annotations[areas(boxes).argmin()].bbox)
        raise DatasetError(f"{image.file_name}: the box {bbox} has no area inside the picture")
    outlines = {}
    for row, annotation in enumerate(annotations):
        match annotation.segmentation:
            case [list(points)] if len(points) >= 6 and len(points) % 2 == 0:
                outlines[row] = np.array(points, np.float32).reshape(-1, 2)
    return Example(path, size, boxes, outlines)
