"""The frames on which a candidate meets the serving model: each camera's latest."""

import math
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from barncount.domain.promotion import MIN_FRAMES
from barncount.inference.drafts import camera_of
from barncount_training.datasets.dataset import UNSPLIT, Dataset
from barncount_training.datasets.example import Example
from barncount_training.datasets.files import natural_order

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


def hold_out(dataset: Dataset, cameras: Collection[str]) -> dict[str, list[Example]]:
    """A camera's `val` and `test` frames, or without any its latest fifth. Up to half is taken."""
    stated = by_camera(dataset, cameras, "val", "test")
    latest = {}
    for camera, frames in by_camera(dataset, cameras, "train", UNSPLIT).items():
        wanted = min(max(MIN_FRAMES, math.ceil(len(frames) * _SHARE)), len(frames) // 2)
        latest[camera] = frames[len(frames) - wanted :]
    return latest | stated
