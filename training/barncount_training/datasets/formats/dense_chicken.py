"""The layout of DFCCNet's Dense-Chicken set: points, occluded birds, splits and exemplars."""

import numpy as np
from msgspec import Struct

from barncount_training.datasets.files import SPLITS, Files, shaped
from barncount_training.datasets.sheet import Labels, Mark, Sheet, rejecting

Point = tuple[float, float]


class _Entry(Struct):
    points: list[Point]
    boxs: list[tuple[Point, Point]] = []


def read(files: Files) -> Labels:
    labels = Labels()
    entries = []
    splits: dict[str, str] = {}
    for path, content in files.json(labels.rejected):
        for key, value in content.items():
            if isinstance(value, dict) and "points" in value:
                entries.append((path, key, value))
            elif key.lower() in SPLITS and isinstance(value, list):
                splits |= {str(name).casefold(): SPLITS[key.lower()] for name in value}
    if not entries:
        return labels
    labels.exemplars = [p for p in files.pictures if p.parent.name.lower() == "single_chick"]
    for path, name, content in entries:
        with rejecting(labels.rejected, place := f"{files.place(path)}, {name}"):
            entry = shaped(content, _Entry)
            picture = files.picture(f"images/{name}", path)
            sheet = Sheet(place, picture, splits.get(name.casefold()))
            sheet.marks = [
                Mark(f"{place}, point {number}", "chicken", "point", np.array([point]))
                for number, point in enumerate(entry.points, 1)
            ]
            if entry.boxs:
                sheet.occluded = np.sort(entry.boxs, axis=1).reshape(-1, 4)
            labels.sheets.append(sheet)
    return labels
