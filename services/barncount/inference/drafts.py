"""Pictures with a model's predictions as Labelme files, for people to correct."""

import json
import re
import unicodedata
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from barncount.inference.marks import Marks
from barncount.vision.arrays import Pixels
from barncount.vision.picture import encode_jpeg

_TIME = "%Y%m%dT%H%M%S.%fZ"


def frame_name(camera: str, capture_time: datetime) -> str:
    """A file name from which `camera_of` has the camera back, and that sorts by time."""
    safe = re.sub(r'[%<>:"/\\|?*]|^[.]', lambda found: f"%{ord(found[0]):02X}", camera)
    return f"{safe}@{capture_time.astimezone(UTC):{_TIME}}"


def camera_of(picture: Path) -> str | None:
    named = re.match(r"(.+)@[0-9]{8}T[0-9]{6}", picture.name)
    return unicodedata.normalize("NFC", unquote(named[1])) if named else None


def time_of(picture: Path) -> datetime | None:
    try:
        return datetime.strptime(picture.stem.rpartition("@")[2], _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None


def write_draft(folder: Path, name: str, pixels: Pixels, model: str, marks: Marks | None) -> bool:
    """Returns False, and writes nothing, where labels of that name exist: they may be corrected."""
    picture, labels = folder / f"{name}.jpg", folder / f"{name}.json"
    if picture.exists() or labels.exists():
        return False
    height, width = pixels.shape[:2]
    shapes: list[object] = []
    if marks:
        shapes = [
            {
                "label": marks.species,
                "points": [[round(value, 1) for value in point] for point in shape.tolist()],
                "group_id": None,
                "description": f"model-labelled by {model}",
                "shape_type": marks.labelme_shape,
                "flags": {},
            }
            for shape in marks.shapes((width, height))
        ]
    content = {
        "version": "5.5.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": picture.name,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    folder.mkdir(parents=True, exist_ok=True)
    picture.write_bytes(encode_jpeg(pixels))
    labels.write_text(json.dumps(content, indent=2), "utf-8")
    return True
