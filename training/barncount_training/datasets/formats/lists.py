"""train.txt, val.txt and test.txt, in which Pascal VOC and Darknet list each split's pictures."""

from contextlib import suppress
from pathlib import Path

from barncount.common.errors import DatasetError
from barncount.local.inputs import IMAGE_SUFFIXES
from barncount_training.datasets.files import SPLITS, Files, read_text

_LISTS = {"trainval": "train", **SPLITS}


def is_list(path: Path) -> bool:
    return path.stem.lower() in _LISTS


def listed_splits(files: Files) -> dict[Path, str]:
    splits = {}
    lists = filter(is_list, files.ending(".txt"))
    # trainval.txt comes first, so that val.txt takes its pictures back.
    for path in sorted(lists, key=lambda path: path.stem.lower() != "trainval"):
        split = _LISTS[path.stem.lower()]
        for name in filter(None, map(str.strip, read_text(path).splitlines())):
            with suppress(DatasetError):  # Such lists outlive their pictures.
                file = name if name.lower().endswith(IMAGE_SUFFIXES) else f"{name}.jpg"
                splits[files.picture(file, path, split)] = split
    return splits
