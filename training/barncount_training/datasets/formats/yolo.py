"""YOLO text files of boxes or polygons, with a data.yaml or a list of classes."""

import re
from pathlib import Path, PureWindowsPath

import numpy as np
import yaml
from msgspec import Struct

from barncount.common.errors import DatasetError
from barncount_training.datasets.files import Files, read_text, shaped
from barncount_training.datasets.formats.lists import is_list, listed_splits
from barncount_training.datasets.sheet import Labels, Mark, Sheet, rejecting

_CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_SLACK = 0.05
_TRACK_ID = re.compile(r"(-1|[0-9]+)(\.0*)?")


class _Description(Struct):
    names: list[str] | dict[int, str] = []
    train: str | list[str] = []
    val: str | list[str] = []
    test: str | list[str] = []
    kpt_shape: object = None


def read(files: Files) -> Labels:
    labels = Labels()
    texts = [t for t in files.ending(".txt") if t.name.lower() not in _CLASS_LISTS]
    label_folders = {text.parent for text in texts if files.namesakes(text)}
    if not label_folders:
        return labels
    description = _Description()
    for path in files.ending(".yaml", ".yml"):
        with rejecting(labels.rejected, files.place(path)):
            description = _read_description(path) or description
    names = _names(files, description)
    labels.declared.update(names.values())
    sheets: dict[Path, Sheet] = {}
    rows: dict[Path, list[list[str]]] = {}
    for text in texts:
        is_note = is_list(text) or text.stem.lower().startswith(("readme", "license", "notes"))
        if text.parent not in label_folders or (is_note and not files.namesakes(text)):
            continue
        with rejecting(labels.rejected, place := files.place(text)):
            picture = files.only(files.namesakes(text), text.stem)
            if picture in sheets:
                raise DatasetError(f"{sheets[picture].place} labels the same picture")
            sheets[picture] = Sheet(place, picture, None, in_fractions=True)
            with rejecting(sheets[picture].rejected, place):
                rows[picture] = [line.split() for line in read_text(text).split("\n")]
    is_tracked = _is_tracked([row for each in rows.values() for row in each if row])
    for picture, lines in rows.items():
        for number, row in enumerate(lines, 1):
            if row := row[:5] if description.kpt_shape else _without_extras(row, is_tracked):
                with rejecting(
                    sheets[picture].rejected, place := f"{sheets[picture].place}:{number}"
                ):
                    sheets[picture].marks.append(_mark(place, row, names))
    # By the format's convention, a picture without a file has no animals.
    labelled_folders = {picture.parent for picture in sheets}
    splits, by_folder = listed_splits(files), _folder_splits(files, description)
    for picture in files.pictures:
        if picture.parent in labelled_folders:
            sheet = sheets.get(picture) or Sheet(files.place(picture), picture, None)
            stated = splits.get(picture) or by_folder.get(picture.parent)
            sheet.split = stated or files.split_of(picture)
            labels.sheets.append(sheet)
    return labels


def _read_description(path: Path) -> _Description | None:
    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)  # Text alone: `no` stays a name.
    except (yaml.YAMLError, RecursionError) as error:
        raise DatasetError(f"not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        return None
    content = {key.lower(): value for key, value in content.items() if value}
    return shaped(content, _Description) if "names" in content else None


def _names(files: Files, description: _Description) -> dict[int, str]:
    names = description.names
    for path in files.ending(".txt", ".names", ".labels"):
        if not names and path.name.lower() in _CLASS_LISTS:
            names = [line for line in read_text(path).splitlines() if line.strip()]
    return names if isinstance(names, dict) else dict(enumerate(names))


def _folder_splits(files: Files, description: _Description) -> dict[Path, str]:
    """Roboflow's `../train/images` and another machine's paths both end as ours do."""
    by_ending: dict[tuple[str, ...], Path] = {}
    for folder in {path.parent for path in files.pictures}:
        parts = tuple(files.place(folder).casefold().split("/"))
        by_ending |= {parts[start:]: folder for start in range(len(parts))}
    splits = {}
    for split in ("test", "val", "train"):
        stated = getattr(description, split)
        for entry in [stated] if isinstance(stated, str) else stated:
            parts = PureWindowsPath(entry.casefold()).parts
            # `images` alone would match any split's folder.
            tails = (parts[start:] for start in range(max(1, len(parts) - 1)))
            if found := next((by_ending[tail] for tail in tails if tail in by_ending), None):
                splits[found] = split
    return splits


def _is_tracked(rows: list[list[str]]) -> bool:
    """Whether rows end in a score and a track id. With the id 0 or 1, those look like a corner."""
    scored = [row for row in rows if len(row) > 6 and len(row) % 2]
    ids = [float(row[-1]) for row in scored if _TRACK_ID.fullmatch(row[-1])]
    return len(ids) == len(scored) and (len(ids) > 2 or max(ids, default=0) > 1)


def _without_extras(row: list[str], is_tracked: bool) -> list[str]:
    """A tracker ends a row with an id, and may put a score before that."""
    if len(row) < 6 or len(row) == 8:  # Eight may as well be a box with one keypoint.
        return row
    if len(row) % 2:
        return row[:-2] if is_tracked else row
    return row[:-1] if _TRACK_ID.fullmatch(row[-1]) or (is_tracked and len(row) > 6) else row


def _mark(place: str, fields: list[str], names: dict[int, str]) -> Mark:
    try:
        index, *values = map(float, fields)
    except ValueError:
        raise DatasetError(f"'{' '.join(fields)[:60]}' is not numbers parted by spaces") from None
    if not index.is_integer() or index < 0 or (names and int(index) not in names):
        raise DatasetError(f"there is no class {fields[0]}")
    name = names.get(int(index), str(int(index)))
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise DatasetError("coordinates must be fractions of the picture, from 0 to 1")
    if len(values) in (4, 5):  # A fifth is a model's score.
        middle, sides = np.array(values[:2]), np.array(values[2:4])
        return Mark(place, name, "box", np.array([middle - sides / 2, middle + sides / 2]))
    if len(values) >= 6 and len(values) % 2 == 0:
        return Mark(place, name, "polygon", np.reshape(values, (-1, 2)))
    raise DatasetError(f"{len(values)} coordinates make neither a box nor a polygon")
