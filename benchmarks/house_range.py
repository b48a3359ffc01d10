"""How often a house's range holds the truth, where real frames stand in for its floor.

Each frame is cut into windows, and a house is 50 copies of that floor. Cameras are windows drawn
from it. They see what the model counts there, and the truth is the frame's labels, if it has any.

Usage: benchmarks/run house_range DATA
"""

import json
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from barncount import Counter, Zone
from barncount.domain.estimate import Count, estimate_pen
from barncount.domain.times import FOREVER, SECOND
from barncount.domain.views import ViewRevision

COPIES, DRAWS, CAMERAS = 50, 300, (1, 2, 3, 6, 12)
data, random = Path(sys.argv[1]), np.random.default_rng(0)


class Floor(NamedTuple):
    windows: list[list[Count]]
    """Each window's counts, frame by frame."""
    birds: float
    seconds: float = 0


def counter(columns: int, rows: int) -> Counter:
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    places = product(range(columns), range(rows))
    zones = [Zone(str(at), ((square + at) / (columns, rows)).tolist()) for at in places]
    return Counter("chicken", zones=zones)


def floor_of(results: list, birds: float | None = None, seconds: float = 0) -> Floor:
    windows = [
        [Count(result.zones[name], *result.zone_ranges[name]) for result in results]
        for name in results[0].zones
    ]
    return Floor(windows, birds or fmean(result.count for result in results), seconds)


def labelled(cut: Counter, split: str) -> Iterator[Floor]:
    folder = data / "chickens/house-iccke"
    coco = json.loads((folder / f"{split}.json").read_text())
    for image in coco["images"]:
        birds = sum(each["image_id"] == image["id"] for each in coco["annotations"])
        yield floor_of([cut.count(folder / image["file_name"])], birds)


def trial(floors: list[Floor], cameras: int, among: slice = slice(None)) -> str:
    """`among` picks from a floor's windows, from the fullest to the emptiest."""
    held, widths = [], []
    for floor, _ in product(floors, range(DRAWS)):
        ranked = sorted(floor.windows, key=lambda own: -sum(c.animals for c in own))[among]
        area = COPIES * len(floor.windows)
        seen = {
            ViewRevision(n, n, 1, 1, "chicken", (), str(n), 1, area, 0, FOREVER): ranked[choice]
            for n, choice in enumerate(random.integers(len(ranked), size=cameras))
        }
        estimate = estimate_pen(seen, round(floor.seconds * SECOND))
        held.append(not estimate.rules_out(round(COPIES * floor.birds)))
        widths.append((estimate.high - estimate.low) / (2 * COPIES * floor.birds))
    return f"{fmean(held):4.0%} ±{median(widths):4.0%}"


print(f"{'Held, and half its width; cameras:':44}", *(f"{n:10}" for n in CAMERAS))
for grid in ((4, 3), (3, 2)):
    cut = counter(*grid)
    photos = sorted(data.glob("unlabelled/broilers-cam*-1.jpg"))
    dense = list(cut.count_paths(data / "clips/broilers-dense.mp4", every=3))
    chicks = list(cut.count_paths(data / "sequences/chicks-fisheye", same_camera=True))
    sets = {
        "house-iccke/train": [*labelled(cut, "train")],
        "seven oblique cameras": [floor_of([cut.count(photo)]) for photo in photos],
        "broilers-dense": [floor_of(dense, seconds=12)],
        "chicks-fisheye, one frame": [floor_of(chicks[:1])],
        "chicks-fisheye, two minutes": [floor_of(chicks, seconds=110)],
        "house-iccke/val": [*labelled(cut, "val")],
    }
    print("{} by {} windows".format(*grid))
    for name, floors in sets.items():
        print(f"  {name:42}", *(trial(floors, n) for n in CAMERAS))
    fullest = slice(grid[0] * grid[1] // 3)
    floors = sets["house-iccke/train"]
    name = "house-iccke/train, the fullest third"
    print(f"  {name:42}", *(trial(floors, n, fullest) for n in CAMERAS))
