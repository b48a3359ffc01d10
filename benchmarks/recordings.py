"""Fixed cameras' recordings of herds of a known size, as the services would count them."""

import json
from collections import Counter as Tally
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from barncount import Counter
from barncount.domain.estimate import Count
from barncount.domain.hidden import hidden_behind
from barncount.domain.times import FOREVER
from barncount.domain.views import ViewRevision
from barncount.inference.result import Result

VIEW = ViewRevision(1, 1, 1, 1, "pig", (), "", None, None, 0, FOREVER)
_NIGHT_FROM, _OTHER_CAMERA_FROM = 605, 1211


@dataclass(frozen=True)
class Pen:
    name: str
    herd: int
    recordings: list[list[Result]]


def count_of(result: Result) -> Count:
    hidden = None if result.boxes is None else float(hidden_behind(result.boxes).sum())
    return Count(result.fractional_count or 0, result.low, result.high, hidden)


def pens(data: Path) -> Iterator[Pen]:
    """A pig pen's herd is the most pigs labelled in any one frame. The chickens' is as stocked."""
    pigs, crowded, oblique = Counter("pig"), data / "pigs/pen-crowded", data / "pigs/pen-oblique"

    def counted(paths: list[Path], counter: Counter = pigs, every: float = 1) -> list[Result]:
        return list(counter.count_paths(paths, same_camera=True, every=every))

    frames, herd = _labelled(crowded / "train.json")
    day = [path for path in frames if int(path.stem) < _NIGHT_FROM]
    night = [path for path in frames if _NIGHT_FROM <= int(path.stem) < _OTHER_CAMERA_FROM]
    yield Pen("crowded, trained on", herd, [counted(day), counted(night)])
    unseen = [[data / "clips/pigs-crowded.mp4"], _labelled(crowded / "val-night.json")[0]]
    yield Pen("crowded, unseen", herd, [*map(counted, unseen)])
    frames, herd = _labelled(oblique / "train.json")
    yield Pen("oblique, trained on", herd, [counted(frames)])
    yield Pen("oblique, unseen", herd, [counted(_labelled(oblique / "val.json")[0])])
    birds, folder = Counter("chicken"), data / "chickens/pens-tamu"
    clip = counted([data / "clips/broilers-two-pens.mp4"], birds, every=0.2)
    later = [path for path in _labelled(folder / "val.json")[0] if "20251014" in path.name]
    yield Pen("broilers by day, unseen", 40, [clip])
    yield Pen("broilers by day and at midnight, unseen", 40, [clip, counted(later, birds)])


def _labelled(file: Path) -> tuple[list[Path], int]:
    coco = json.loads(file.read_text())
    most = max(Tally(each["image_id"] for each in coco["annotations"]).values())
    return sorted(file.parent / image["file_name"] for image in coco["images"]), most
