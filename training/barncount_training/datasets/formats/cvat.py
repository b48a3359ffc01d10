"""CVAT's own XML, for images and for video. A listed image without shapes has no animals."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from barncount.common.errors import DatasetError
from barncount.vision.arrays import Floats
from barncount_training.datasets.files import Files, split_in
from barncount_training.datasets.formats.voc import parse_xml, to_number
from barncount_training.datasets.sheet import Labels, Mark, Sheet, rejecting

_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def read(files: Files) -> Labels:
    labels = Labels()
    for path in files.ending(".xml"):
        with rejecting(labels.rejected, files.place(path)):
            if (root := parse_xml(path)).tag == "annotations":
                labels.declared.update(
                    name.text or "" for name in root.iterfind("meta//label/name")
                )
                for image in root.findall("image") or _frames(files, path, root):
                    with rejecting(labels.rejected, files.place(path)):
                        labels.sheets.append(_sheet(files, path, image))
    return labels


def _frames(files: Files, path: Path, root: Element) -> list[Element]:
    """A video's tracks, sorted into its frames as if each were an image."""
    images: dict[str, Element] = {}

    def image(name: str) -> Element:
        return images.setdefault(name, Element("image", name=name))

    for track in root.iterfind("track"):
        for shape in track:
            if shape.get("outside") != "1":
                shape.attrib = track.attrib | shape.attrib
                image(f"frame_{shape.get('frame', ''):0>6}").append(shape)
    for picture in files.pictures if images else ():
        if picture.stem.lower().startswith("frame_") and picture.is_relative_to(path.parent):
            image(picture.stem.lower())
    for name, each in images.items():
        each.set("name", f"images/{name}.png")
    return [images[name] for name in sorted(images)]


def _sheet(files: Files, path: Path, image: Element) -> Sheet:
    name = image.get("name", "")
    split = split_in(image.get("subset", "")) or split_in(files.place(path))
    picture = files.picture(name, path, split)
    sheet = Sheet(f"{files.place(path)}, {name}", picture, split or files.split_of(picture))
    if image.get("width"):
        width, height = _numbers(image, "width", "height")
        sheet.size = width, height
    animals: dict[object, Mark] = {}
    for number, shape in enumerate(image, 1):
        with rejecting(sheet.rejected, place := f"{sheet.place}, shape {number}"):
            for part, mark in enumerate(_marks(place, shape)):
                # Outlines of one group are the parts of one animal, seen on both sides of a rail.
                is_part = shape.tag in ("polygon", "mask") and shape.get("group_id", "0") != "0"
                key = (mark.name, shape.get("group_id")) if is_part else (number, part)
                animals[key] = mark.joined(animals[key]) if key in animals else mark
    sheet.marks = list(animals.values())
    return sheet


def _marks(place: str, shape: Element) -> list[Mark]:
    occluded = shape.get("occluded") == "1"
    mark = Mark(place, shape.get("label", ""), "box", np.zeros((0, 2)), occluded=occluded)
    match shape.tag:
        case "box":
            first, last = _numbers(shape, "xtl", "ytl", "xbr", "ybr").reshape(2, 2)
            points = (first + last) / 2 + _turned(shape, _CORNERS * (last - first) / 2)
        case "ellipse":
            middle, radii = _numbers(shape, "cx", "cy", "rx", "ry").reshape(2, 2)
            points = middle + _turned(shape, _CIRCLE * radii)
        case "mask":
            points = _numbers(shape, "left", "top", "width", "height").reshape(2, 2).cumsum(axis=0)
        case "polygon":
            return [replace(mark, kind="polygon", points=_points(shape))]
        case "points":
            return [replace(mark, kind="point", points=point[None]) for point in _points(shape)]
        case "tag":  # It describes the whole picture.
            return []
        case _:
            return [replace(mark, fault=f"a {shape.tag} marks no animal")]
    return [replace(mark, points=points)]


def _turned(shape: Element, points: Floats) -> Floats:
    angle = np.radians(_numbers(shape, "rotation")[0] if shape.get("rotation") else 0)
    cos, sin = np.cos(angle), np.sin(angle)
    turned: Floats = points @ np.array([[cos, sin], [-sin, cos]])
    return turned


def _points(shape: Element) -> Floats:
    text = shape.get("points", "")
    try:
        return np.array([(float(x), float(y)) for x, y in (p.split(",") for p in text.split(";"))])
    except ValueError:
        raise DatasetError(f"points is '{text[:40]}', not pairs such as 1.5,2;3,4") from None


def _numbers(element: Element, *names: str) -> Floats:
    return np.array([to_number(name, element.get(name, "")) for name in names])
