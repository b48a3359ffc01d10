"""The pictures that a version or its parents learnt from, by which no comparison may flatter it."""

from collections.abc import Iterable
from pathlib import Path

from barncount.inference.repository import SEEN, Model
from barncount.inference.seen import mark_of_image


def mark_of(picture: Path) -> str:
    return mark_of_image(picture.read_bytes())


def seen_by(model: Model | None) -> set[str]:
    """The starters saw no farm's own pictures, and have no list."""
    file = model and model.folder / SEEN
    return set(file.read_text("ascii").split()) if file and file.exists() else set()


def write_seen(folder: Path, pictures: Iterable[Path], parent: Model | None) -> None:
    marks = seen_by(parent) | set(map(mark_of, pictures))
    (folder / SEEN).write_text("".join(f"{mark}\n" for mark in sorted(marks)), "ascii")
