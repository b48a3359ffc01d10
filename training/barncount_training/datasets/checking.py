"""What `barncount dataset check` finds."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
from msgspec import Struct

from barncount.common.errors import UnreadableError
from barncount.vision.arrays import Floats
from barncount.vision.likeness import TWINS, distances, likeness
from barncount.vision.picture import Picture
from barncount_training.datasets.dataset import Dataset

_BLOCK = 512


class SplitCounts(Struct):
    pictures: int
    without_animals: int
    animals: int
    fewest: int
    most: int


class Twins(Struct):
    picture: str
    split: str
    twin: str
    twin_split: str


class Findings(Struct):
    format: str
    splits: dict[str, SplitCounts]
    classes: dict[str, int]
    counted_classes: list[str]
    pictures_without_labels: int
    rejected: list[str]
    near_duplicates: list[Twins]


def check(dataset: Dataset) -> Findings:
    place, rejected = dataset.files.place, list(dataset.rejected)
    splits: dict[str, SplitCounts] = {}
    seen: dict[str, dict[Path, Floats]] = {}
    for split, examples in dataset.splits.items():
        counts = [len(example.boxes) for example in examples]
        splits[split] = SplitCounts(
            len(counts), counts.count(0), sum(counts), min(counts), max(counts)
        )
        for example in examples:
            try:
                vector = likeness(Picture.open(example.path))
                seen.setdefault(split, {})[example.path] = vector
            except UnreadableError as error:
                rejected.append(f"{place(example.path)}: {error}")
    twins = [
        Twins(place(picture), later, place(twin), earlier)
        for earlier, later in combinations(sorted(seen, key=lambda split: split != "train"), 2)
        for picture, twin in _twins(seen[later], seen[earlier])
    ]
    return Findings(
        dataset.format,
        splits,
        dict(sorted(dataset.classes.items())),
        sorted(dataset.counted_classes & set(dataset.classes)),
        dataset.files.count_others(dataset.labelled),
        rejected,
        twins,
    )


def _twins(these: dict[Path, Floats], those: dict[Path, Floats]) -> Iterator[tuple[Path, Path]]:
    """Each of `these` that has a twin among `those`, with the nearest one."""
    paths, other_paths = list(these), list(those)
    others = np.stack(list(those.values()))
    for start in range(0, len(paths), _BLOCK):
        block = paths[start : start + _BLOCK]
        apart = distances(np.stack([these[path] for path in block]), others)
        for path, row in zip(block, apart, strict=True):
            if row.min() < TWINS:
                yield path, other_paths[row.argmin()]
