"""Activity at several frame rates, and the alerts' rules on real footage, as it is and altered.

No footage is days long. So the first half of each stands in for the same hour of earlier days, and
four frames of its second half for the last three minutes.

Usage: benchmarks/run behaviour DATA
"""

import sys
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np

from barncount import Counter
from barncount.domain.behaviour import Snapshot, crowding
from barncount.domain.distribution import Sums, change
from barncount.domain.times import SECOND
from barncount.local.inputs import read_inputs
from barncount.vision.floor import Rectangle
from barncount.vision.floor_grid import Floor

sys.path.append(str(Path(__file__).parents[1]))
from tests.piles import cleared, held_still, piled

# Each with the seconds between the frames that are used.
FOOTAGE = {
    "clips/broilers-house.mp4": 0.5,
    "clips/broilers-dense.mp4": 0.5,
    "clips/broilers-two-pens.mp4": 1,
    "sequences/chicks-fisheye": 10,
}
# Between a drinker line and a feeder line. The sides are guessed, and make no difference here.
_BETWEEN_LINES = ((0.355, 0.12), (0.585, 0.12), (0.64, 0.9), (0.27, 0.9))
RECTANGLES = {"clips/broilers-dense.mp4": Rectangle(_BETWEEN_LINES, 1.4, 3.5)}
GAPS, PILES = (1, 2, 4, 8, 10, 15, 20, 30, 60), (20, 40, 80)
PLACES = list(product((0.3, 0.5, 0.7), (0.3, 0.55, 0.8)))
counter, floor = Counter("chicken"), Floor()


def is_crowded(maps: list[np.ndarray], usual: np.ndarray, floor: Floor = floor) -> bool:
    recent = [Snapshot(0, Sums.of_frame(each, floor).grid) for each in maps]
    return bool(crowding(recent, [usual] * 2, floor).holds)


def peaks_of(maps: list[np.ndarray]) -> np.ndarray:
    return sum((Sums.of_frame(each, floor) for each in maps), Sums()).peaks


for name, step in FOOTAGE.items():
    frames = [item.open().reduced(1) for item in read_inputs([f"{sys.argv[1]}/{name}"], step)]
    scale = counter.count(frames[0]).scale
    maps = [counter.count(frame, scale=scale).density for frame in frames]
    print(f"{name}\n  Activity, by the seconds between frames:", end="")
    for gap in GAPS:
        pairs = [*zip(maps, maps[int(gap / step) :], strict=False)] if gap % step == 0 else []
        if len(pairs) > 2:
            print(f"  {gap}: {fmean(change(*pair, gap * SECOND) for pair in pairs):.3f}", end="")
    still = [counter.count(held_still(frames[-1], n), scale=scale).density for n in (0, 1)]
    bare = counter.count(cleared(frames[-1]), scale=scale).density
    even, uneven = (Sums.of_frame(each, floor).evenness for each in (maps[-1], bare))
    print(f"\n  Held still: {change(*still, 10 * SECOND):.3f}.", end="")
    print(f" Evenness: {even:.2f}, and {uneven:.2f} with one half cleared", end="")
    half = len(maps) // 2
    usual, later = peaks_of(maps[:half]), range(half, len(maps) - 3)
    print(f"\n  Alerts as it is: {sum(is_crowded(maps[n : n + 4], usual) for n in later)}", end="")
    print(f" of {len(later)}. Mirrored: {is_crowded([m[:, ::-1] for m in maps[-4:]], usual)}")
    for birds in PILES:
        found = measured = 0
        for place in PLACES:
            piles = (piled(frames[-n], maps[-n], place, birds, n) for n in range(1, 5))
            recent = [counter.count(each, scale=scale).density for each in piles]
            found += is_crowded(recent, usual)
            measured += is_crowded(recent, usual, Floor((), RECTANGLES.get(name)))
        also = f", and in {measured} with a rectangle" * (name in RECTANGLES)
        print(f"  A pile of {birds}: noticed in {found} of {len(PLACES)} places{also}")

print("A photo held for three minutes, against the camera's others from another time:")
pairs = [[f"unlabelled/broilers-cam{n}-{each}.jpg" for each in (1, 8)] for n in range(1, 8)]
fours = [
    [f"chickens/house-iccke/images/frame{each}.jpg" for each in own]
    for own in (("00201", "00801", "02501", "025501"), ("00401", "00101", "01801", "02101"))
]
for groups in (pairs, fours):
    opened = []
    for group in groups:
        maps = [counter.count(f"{sys.argv[1]}/{file}").density for file in group]
        opened += [
            is_crowded([one] * 4, peaks_of([other for other in maps if other is not one]))
            for one in maps
        ]
    print(f"  Against {len(groups[0]) - 1}: {sum(opened)} alerts in {len(opened)}")
