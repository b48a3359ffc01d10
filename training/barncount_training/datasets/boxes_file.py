"""A recipe's own labels for pictures that lie elsewhere. They may leave a crowd unlabelled."""

from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from barncount.common.errors import DatasetError, UnreadableError
from barncount.vision.picture import Picture
from barncount_training.datasets.example import Example


class _Boxes(Struct, forbid_unknown_fields=True):
    """Left, top, right and bottom, in pixels."""

    animals: list[tuple[float, float, float, float]]
    crowds: list[tuple[float, float, float, float]] = []


def read_boxes(file: Path, folder: Path) -> list[Example]:
    try:
        return [
            Example(
                folder / name,
                Picture.open(folder / name).size,
                np.array(boxes.animals, np.float32).reshape(-1, 4),
                ignored=np.array(boxes.crowds, np.float32) if boxes.crowds else None,
            )
            for name, boxes in msgspec.json.decode(
                file.read_bytes(), type=dict[str, _Boxes]
            ).items()
        ]
    except (msgspec.DecodeError, UnreadableError) as error:
        raise DatasetError(f"{file}: {error}") from error
