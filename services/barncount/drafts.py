"""Pictures with a model's predictions as Labelme files, for people to correct."""

import json
from pathlib import Path

import numpy as np

from barncount.species import Species
from barncount.vision.arrays import Floats, Pixels
from barncount.vision.peaks import place_birds
from barncount.vision.picture import encode_jpeg


def write_draft(
    folder: Path,
    name: str,
    pixels: Pixels,
    species: Species,
    model: str,
    boxes: Floats | None,
    density: Floats | None,
) -> bool:
    """Returns False, and writes nothing, where labels of that name exist: they may be corrected."""
    picture, labels = folder / f"{name}.jpg", folder / f"{name}.json"
    if picture.exists() or labels.exists():
        return False
    height, width = pixels.shape[:2]
    if density is not None:
        kind, marks = "point", (place_birds(density) * (width, height))[:, None]
    else:
        kind, marks = "rectangle", np.reshape([] if boxes is None else boxes[:, :4], (-1, 2, 2))
    shapes = [
        {
            "label": species,
            "points": [[round(value, 1) for value in point] for point in mark.tolist()],
            "group_id": None,
            "description": f"model-labelled by {model}",
            "shape_type": kind,
            "flags": {},
        }
        for mark in marks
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
