"""From the paths that a user names to the pictures behind them, in order."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from barncount.common.errors import UnreadableError
from barncount.common.limits import refuse_large_image
from barncount.vision.picture import Picture, encode_jpeg

IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".tif",
    ".tiff",
    ".bmp",
    ".heic",
    ".heif",
)
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mkv", ".avi", ".mov", ".ts")
SAVED_SUFFIX = ".counted.jpg"


@dataclass(frozen=True)
class Input:
    source: str | None
    open: Callable[[], Picture]
    """Raises UnreadableError, so that a fault takes its turn among the results."""
    time: float | None = None
    progress: float = 1
    """The share of the whole job that is done with this picture."""

    def encoded(self) -> bytes:
        """An image file as it is, or a video's frame as JPEG."""
        picture = self.open()
        if self.time is not None or self.source is None:
            return encode_jpeg(picture.reduced(1))
        path = Path(self.source)
        refuse_large_image(path.stat().st_size)
        return path.read_bytes()


def is_video(source: str) -> bool:
    return source.lower().endswith(VIDEO_SUFFIXES)


def read_inputs(paths: Iterable[str], every: float) -> Iterator[Input]:
    files = [file for path in paths for file in (_list(path) if os.path.isdir(path) else [path])]
    for index, file in enumerate(files):
        for item in _read(file, every):
            yield replace(item, progress=(index + item.progress) / len(files))


def _list(folder: str) -> list[str | Input]:
    """The pictures and videos below a folder, by name, without hidden ones or our own drawings."""
    found: list[str | Input] = []

    def unreadable(error: OSError) -> None:
        found.append(_failed(error.filename, error.strerror or "unreadable folder"))

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [
            os.path.join(parent, name)
            for name in sorted(names)
            if name.lower().endswith(IMAGE_SUFFIXES + VIDEO_SUFFIXES)
            and not (name.startswith(".") or name.endswith(SAVED_SUFFIX))
        ]
    return found or [_failed(folder, "the folder holds no pictures or videos")]


def _read(file: str | Input, every: float) -> Iterator[Input]:
    if isinstance(file, Input):
        yield file
    elif not is_video(file):
        yield Input(file, partial(Picture.open, Path(file)))
    else:
        from barncount.vision.video import sample_video  # FFmpeg is slow to load for one photo.

        try:
            for frame in sample_video(Path(file), every):
                yield Input(file, frame.picture, frame.time, frame.progress)
        except UnreadableError as error:
            yield _failed(file, str(error))


def _failed(source: str, reason: str) -> Input:
    def fail() -> NoReturn:
        raise UnreadableError(reason)

    return Input(source, fail)
