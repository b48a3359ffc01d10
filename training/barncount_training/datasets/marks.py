"""From a picture's marks to its animals' boxes."""

from collections.abc import Collection

import numpy as np

from barncount.common.errors import DatasetError, UnreadableError
from barncount.vision.arrays import Floats, Size
from barncount.vision.boxes import centres, neighbour_distances, sizes
from barncount.vision.picture import Picture, is_stored_sideways
from barncount_training.datasets.classes import plain
from barncount_training.datasets.example import Example
from barncount_training.datasets.sheet import Mark, Sheet, rejecting

MAX_MARKS = 20_000
_NEAR_NEIGHBOURS = 0.5
_MAX_GUESSED_SHARE = 1 / 8


def to_example(sheet: Sheet, classes: Collection[str]) -> Example:
    """Faulty marks are added to the sheet's rejected rows."""
    if len(sheet.marks) > MAX_MARKS:
        raise DatasetError(f"over the limit of {MAX_MARKS:,} labels on one picture")
    size = _size(sheet)
    scale = size if sheet.in_fractions else (1, 1)
    boxes: list[Floats] = []
    points, outlines, occluded = [], {}, []
    for mark in sheet.marks:
        if plain(mark.name) in classes:
            with rejecting(sheet.rejected, mark.place):
                box = _span(mark, scale, size)
                if mark.kind == "point":
                    points.append(box[:2])
                    continue
                outline = mark.points if mark.kind == "polygon" else mark.outline
                if outline is not None:
                    outlines[len(boxes)] = (outline * scale).astype(np.float32)
                boxes.append(box)
                occluded += [box] * mark.occluded
    drawn = np.array(boxes, np.float32).reshape(-1, 4)
    marked = np.array(occluded) if occluded else sheet.occluded
    samples = drawn if len(drawn) or marked is None else marked
    guessed = _around(_without_boxed(np.reshape(points, (-1, 2)), drawn), samples, size)
    return Example(
        sheet.picture,
        size,
        np.vstack([drawn, guessed], dtype=np.float32),
        outlines,
        has_points=bool(len(guessed)),
        occluded=marked,
        conditions={name: plain(level) for name, level in sheet.conditions.items()},
    )


def _size(sheet: Sheet) -> Size:
    try:
        size = Picture.open(sheet.picture).size
    except UnreadableError as error:
        raise DatasetError(f"{sheet.picture.name}: {error}") from error
    if sheet.size and sheet.size != size and not _is_labelled_upright(sheet, size):
        raise DatasetError(
            f"the picture is {size[0]} x {size[1]} upright, "
            f"but was labelled at {sheet.size[0]:g} x {sheet.size[1]:g}"
        )
    return size


def _is_labelled_upright(sheet: Sheet, size: Size) -> bool:
    """Label Studio shows a turned photo upright, but states its stored size.

    Other tools label it as it is stored, so the marks must fit the upright picture alone.
    """
    if sheet.size != size[::-1] or not is_stored_sideways(sheet.picture):
        return False
    reach = np.vstack([(0, 0), *(mark.points.reshape(-1, 2) for mark in sheet.marks)]).max(axis=0)
    fits_upright, fits_stored = ((reach <= np.add(each, 2)).all() for each in (size, size[::-1]))
    return bool(fits_upright and not (fits_stored and sheet.marks))


def _span(mark: Mark, scale: Size, size: Size) -> Floats:
    if mark.fault:
        raise DatasetError(mark.fault)
    points = mark.points * scale
    if not np.isfinite(points).all():
        raise DatasetError("a coordinate is no finite number")
    corners = np.array([points.min(axis=0), points.max(axis=0)])
    inside: Floats = corners.clip(0, size)
    if mark.kind == "point" and np.abs(inside - corners).max() > 2:
        raise DatasetError("the point is outside the picture")
    if mark.kind != "point" and not (inside[1] - inside[0] > 0.01).all():
        raise DatasetError("the box has no area inside the picture")
    return inside.ravel()


def _without_boxed(points: Floats, boxes: Floats) -> Floats:
    """A point in the middle of a box is that box's animal, marked twice."""
    for box, middle in zip(boxes, centres(boxes), strict=True):
        if not len(points):
            break
        offsets = (np.abs(points - middle) / (box[2:] - box[:2])).max(axis=1)
        if offsets.min() < 0.25:
            points = np.delete(points, offsets.argmin(), axis=0)
    return points


def _around(points: Floats, samples: Floats, size: Size) -> Floats:
    """Squares of the size of the picture's boxes or, without any, of the gaps in its flock."""
    side = max(size) * _MAX_GUESSED_SHARE
    if len(samples):
        side = float(np.median(sizes(samples)))
    elif len(points) > 1:
        side = min(side, float(np.quantile(neighbour_distances(points), _NEAR_NEIGHBOURS)))
    half = max(side, 4) / 2
    return np.hstack([points - half, points + half])
