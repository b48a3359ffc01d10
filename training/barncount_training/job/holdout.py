"""The frames on which a candidate meets the serving model: each camera's latest."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeAlias

from barncount.domain.promotion import MIN_FRAMES
from barncount.inference.drafts import camera_of
from barncount_training.datasets.dataset import UNSPLIT, Dataset
from barncount_training.datasets.example import Example
from barncount_training.datasets.files import natural_order

IsSeen: TypeAlias = Callable[[str, Path], bool]
"""Whether the model that serves a camera has learnt from a picture."""
_SHARE = 0.2


def by_camera(dataset: Dataset, cameras: Collection[str], *splits: str) -> dict[str, list[Example]]:
    """In order of time. An exported frame names its camera, and so may a folder."""
    groups = defaultdict(list)
    for example in (each for split in splits for each in dataset.splits.get(split, [])):
        folders = dataset.files.own_folders(example.path)
        named = camera_of(example.path) or next((f for f in folders if f in cameras), None)
        width, height = example.size
        groups[named or f"{'/'.join(folders) or 'pictures'} ({width} x {height})"].append(example)
    return {
        camera: sorted(group, key=lambda example: natural_order(Path(example.path.name)))
        for camera, group in sorted(groups.items())
    }


def hold_out(
    dataset: Dataset, cameras: Collection[str], is_seen: IsSeen = lambda camera, picture: False
) -> dict[str, list[Example]]:
    """A camera's `val` and `test` frames, or without any its latest."""
    latest = {}
    for camera, frames in by_camera(dataset, cameras, "train", UNSPLIT).items():
        held = latest_unseen(camera, [example.path for example in frames], is_seen)
        latest[camera] = [example for example in frames if example.path in held]
    return latest | by_camera(dataset, cameras, "val", "test")


def latest_unseen(camera: str, pictures: Sequence[Path], is_seen: IsSeen) -> list[Path]:
    """A fifth of the pictures, which are in order of time. Up to half is taken."""
    wanted = min(max(MIN_FRAMES, math.ceil(len(pictures) * _SHARE)), len(pictures) // 2)
    unseen = [picture for picture in pictures if not is_seen(camera, picture)]
    return unseen[max(0, len(unseen) - wanted) :]
