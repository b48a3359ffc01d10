"""A dataset's files, found whatever their letter case and whichever machine wrote the labels."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import msgspec

from barncount.common.errors import DatasetError
from barncount.local.inputs import IMAGE_SUFFIXES, SAVED_SUFFIX

Shape = TypeVar("Shape")

MAX_LABEL_BYTES = 512 * 2**20
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Folders that part pictures from their labels, and say nothing of which belong together.
_KINDS = re.compile(r"(jpeg)?(images?|imgs?)|labels?|annotations?|anns?|xmls?|jsons?|txts?")


def split_in(text: str) -> str | None:
    """The last split that is a word of `text`."""
    words = reversed(re.findall("[a-z]+", text.lower()))
    return next((SPLITS[word] for word in words if word in SPLITS), None)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise DatasetError(f"over the limit of {MAX_LABEL_BYTES >> 20} MB for a label file")
        return path.read_text("utf-8-sig", errors="backslashreplace")
    except OSError as error:
        raise DatasetError(error.strerror) from error


def shaped(content: object, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(content, shape, strict=False)
    except msgspec.ValidationError as error:
        raise DatasetError(str(error)) from error


class Files:
    """Everything below `root`. No label leads out of it, unless the user named that label file."""

    def __init__(self, root: Path, named: Path | None = None) -> None:
        self.root, self._named = root, named

    def place(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def split_of(self, path: Path) -> str | None:
        return split_in(self.place(path.parent))

    def own_folders(self, path: Path) -> list[str]:
        """Those above a file that say more than its kind and split."""
        folders = self.place(path.parent).split("/")
        return [
            f
            for f in folders
            if f != "." and not _KINDS.fullmatch(f.lower()) and f.lower() not in SPLITS
        ]

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self._all if path.suffix.lower() in suffixes]

    def json(self, rejected: list[str]) -> Iterator[tuple[Path, dict[str, Any]]]:
        """The files that hold a JSON object. Those that are no JSON are noted."""
        for path in [self._named] if self._named else self.ending(".json"):
            try:
                content = msgspec.json.decode(read_text(path))
            except (msgspec.DecodeError, RecursionError, DatasetError) as error:
                rejected.append(f"{self.place(path)}: not JSON in UTF-8: {error}")
                continue
            if isinstance(content, dict):
                yield path, content

    @cached_property
    def pictures(self) -> list[Path]:
        return self.ending(*IMAGE_SUFFIXES)

    def count_others(self, labelled: set[Path]) -> int:
        """The pictures that no label names. Those beside a lone COCO file may be another's."""
        return 0 if self._named else len(set(self.pictures) - labelled)

    def namesakes(self, labels: Path) -> list[Path]:
        """The pictures with this file's stem: those in its own or a twin folder, or else all."""
        found = self._by_key.get(self._key(labels)) or self._by_stem.get(labels.stem.casefold(), [])
        same_split = [path for path in found if self.split_of(path) == self.split_of(labels)]
        return same_split or found

    def picture(self, name: str, labels: Path, split: str | None = None) -> Path:
        """The picture that the file `labels` calls `name`."""
        written = PureWindowsPath(name.strip())
        direct = Path(os.path.normpath(labels.parent / written.as_posix()))
        inside = direct.is_relative_to(self.root)
        if (inside or self._named) and os.path.isfile(direct):
            return direct
        found = self._by_key.get(self._key(direct), []) if inside else []
        found = found or self._by_stem.get(written.stem.casefold(), [])
        ending = "/" + written.as_posix().casefold()
        narrowers: list[Callable[[Path], bool]] = [
            lambda path: path.as_posix().casefold().endswith(ending),
            lambda path: self.split_of(path) == split,
            lambda path: path.name.casefold() == written.name.casefold(),
        ]
        for narrower in narrowers:
            found = list(filter(narrower, found)) or found
        return self.only(found, name)

    def only(self, found: list[Path], name: str) -> Path:
        if len(found) > 1:
            raise DatasetError(f"{name} could be {self.place(found[0])} or {self.place(found[1])}")
        if not found:
            raise DatasetError(f"the picture {name} is not in the dataset")
        return found[0]

    def _key(self, path: Path) -> tuple[str, ...]:
        """Equal for a picture and its label file."""
        folders = self.place(path.parent).casefold().split("/")
        kept = (part for part in folders if part != "." and not _KINDS.fullmatch(part))
        return (*kept, path.stem.casefold())

    @cached_property
    def _all(self) -> list[Path]:
        found = []
        for parent, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
            found += [
                Path(parent, name)
                for name in names
                if not (name.startswith(".") or name.endswith(SAVED_SUFFIX))
            ]
        return sorted(found, key=natural_order)

    @cached_property
    def _by_key(self) -> dict[tuple[str, ...], list[Path]]:
        index = defaultdict(list)
        for path in self.pictures:
            index[self._key(path)].append(path)
        return index

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in self.pictures:
            index[path.stem.casefold()].append(path)
        return index


def natural_order(path: Path) -> str:
    """Frame 9 before frame 10, so that neighbours in time stay neighbours."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(path).casefold())
