"""From the paths that a user names to the pictures behind them, in order."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from barncount.common.errors import UnreadableError
from barncount.common.limits import refuse_large_image
from barncount.vision.picture import Picture, encode_jpeg, is_image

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
_JPEG_STREAMS = (".mjpg", ".mjpeg")  # They begin like one picture.
# A folder's other files may be footage, so each is read or reported.
_NOT_FOOTAGE = (
    *(".txt", ".md", ".log", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".ini"),
    *(".htm", ".html", ".pdf", ".docx", ".xlsx", ".srt", ".smi", ".names", ".cache"),
    *(".exe", ".dll", ".inf", ".py", ".sh", "thumbs.db", "readme", "license"),
)
SAVED_SUFFIX = ".counted.jpg"


@dataclass(frozen=True)
class Input:
    source: str | None
    open: Callable[[], Picture]
    """Raises UnreadableError, so that a fault takes its turn among the results."""
    time: float | None = None
    progress: float = 1
    """The share of the whole job that is done with this picture."""
    is_time_guessed: bool = False

    def encoded(self) -> bytes:
        """An image file as it is, or a video's frame as JPEG."""
        picture = self.open()
        if self.time is not None or self.source is None:
            return encode_jpeg(picture.reduced(1), square=True)
        path = Path(self.source)
        refuse_large_image(path.stat().st_size)
        return path.read_bytes()


def is_video(source: str) -> bool:
    """Whatever is not an image is left to FFmpeg, which goes by the content."""
    name = source.lower()
    return name.endswith(_JPEG_STREAMS) or not (
        name.endswith(IMAGE_SUFFIXES) or is_image(Path(source))
    )


def read_inputs(
    paths: Iterable[str], every: float, frame_rate: float | None = None
) -> Iterator[Input]:
    files = [file for path in paths for file in (_list(path) if os.path.isdir(path) else [path])]
    for index, file in enumerate(files):
        for item in _read(file, every, frame_rate):
            yield replace(item, progress=(index + item.progress) / len(files))


def _list(folder: str) -> list[str | Input]:
    """What may be footage below a folder, by name, without hidden files or our own drawings."""
    found: list[str | Input] = []
    seen = set()

    def unreadable(error: OSError) -> None:
        found.append(_failed(error.filename, error.strerror or "unreadable folder"))

    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # A link has led to it again.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not (name.startswith(".") or name.lower().endswith((*_NOT_FOOTAGE, SAVED_SUFFIX))):
                path = os.path.join(parent, name)
                found.append(path if os.path.isfile(path) else _failed(path, "not a regular file"))
    return found or [_failed(folder, "the folder holds no pictures or videos")]


def _read(file: str | Input, every: float, frame_rate: float | None) -> Iterator[Input]:
    if isinstance(file, Input):
        yield file
    elif not is_video(file):
        yield Input(file, partial(Picture.open, Path(file)))
    else:
        from barncount.vision.video import sample_video  # FFmpeg is slow to load for one photo.

        try:
            for frame in sample_video(Path(file), every, frame_rate):
                yield Input(file, frame.picture, frame.time, frame.progress, frame.is_time_guessed)
        except UnreadableError as error:
            yield _failed(file, str(error))


def _failed(source: str, reason: str) -> Input:
    def fail() -> NoReturn:
        raise UnreadableError(reason)

    return Input(source, fail)
