"""Pascal VOC, as labelImg, CVAT and Roboflow write it."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from barncount.common.errors import DatasetError
from barncount_training.datasets.files import Files, read_text
from barncount_training.datasets.formats.lists import listed_splits
from barncount_training.datasets.sheet import Labels, Mark, Sheet, rejecting


def read(files: Files) -> Labels:
    labels = Labels()
    for path in files.ending(".xml"):
        with rejecting(labels.rejected, files.place(path)):
            if (root := parse_xml(path)).tag == "annotation":
                labels.sheets.append(_sheet(files, path, root))
    splits = listed_splits(files) if labels.sheets else {}
    for sheet in labels.sheets:
        sheet.split = splits.get(sheet.picture, sheet.split)
    return labels


def parse_xml(path: Path) -> Element:
    try:
        root = ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise DatasetError(f"not XML in UTF-8: {error}") from error
    for element in root.iter():
        element.tag = element.tag.lower()
    return root


def _sheet(files: Files, path: Path, root: Element) -> Sheet:
    # The name inside is stale once files are renamed, so the file's own comes first.
    if len(namesakes := files.namesakes(path)) == 1:
        picture = namesakes[0]
    else:
        picture = files.picture(root.findtext("filename") or path.name, path, files.split_of(path))
    sheet = Sheet(files.place(path), picture, files.split_of(path) or files.split_of(picture))
    if root.findtext("size/width"):
        width, height = _number(root, "size/width"), _number(root, "size/height")
        sheet.size = (width, height) if width and height else None
    for number, animal in enumerate(root.findall("object"), 1):
        with rejecting(sheet.rejected, place := f"{sheet.place}, object {number}"):
            edges = [_number(animal, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")]
            occluded = animal.findtext("occluded", "").strip() == "1"
            name, corners = animal.findtext("name", ""), np.reshape(edges, (2, 2))
            sheet.marks.append(Mark(place, name, "box", corners, occluded=occluded))
    return sheet


def _number(parent: Element, path: str) -> float:
    return to_number(path, parent.findtext(path, "").strip())


def to_number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise DatasetError(f"{name} is '{text[:40]}', not a number such as 12.5") from None
