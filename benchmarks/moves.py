"""Moved cameras: fixed cameras' recordings as they are, and then knocked or covered.

Usage: benchmarks/run moves DATA. A recording's frames are taken to be ten seconds apart.
"""

import sys
import time
from collections import Counter as Tally
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from barncount import Counter
from barncount.domain.sight import References, Sight
from barncount.domain.times import SECOND
from barncount.vision.alignment import Glimpse
from barncount.vision.arrays import Pixels
from barncount.vision.picture import Picture

DATA, WIDTH, CLIP_FRAMES, A_MINUTE = Path(sys.argv[1]), 960, 12, 6
FILES = {
    "pig": [
        "pigs/pen-crowded/images/*",
        "pigs/pen-oblique/images/*",
        "sequences/sows-arriving/*",
    ],
    "chicken": [
        "chickens/pens-tamu/images/cam1*",
        "chickens/pens-tamu/images/cam3*",
        "sequences/chicks-fisheye/*",
        *(f"unlabelled/broilers-cam{number}-*" for number in range(1, 8)),
    ],
}
DIM_CAMERAS = [(1, 4, 7, 9, 14, 15, 16), (2, 5, 8, 10, 13), (3, 6, 11, 12)]
"""Three cameras' pictures, out of order, with little in them but birds."""
OTHER_CAMERA_FROM = 1211
"""pen-crowded's last frames are of another camera."""


class Camera:
    def __init__(self, counter: Counter) -> None:
        self._counter, self._time, self._scale = counter, 0, None
        self._references: References = {}
        self.sight, self.checks, self.seconds = Sight(1), 0, 0.0

    def copy(self) -> "Camera":
        return deepcopy(self, {id(self._counter): self._counter})

    def shows(self, pixels: Pixels, always: bool = False) -> str:
        """The camera's state after it. `always` checks it, whether or not it is due."""
        self._time += 10 * SECOND
        if always or self.sight.is_due(self._time):
            result = self._counter.count(pixels, scale=self._scale)
            if result.count is None:
                return "unusable"
            started, self._scale = time.process_time(), result.scale
            seen = Glimpse.of(Picture.from_pixels(pixels))
            self.sight = self.sight.after(self._time, seen, result.count, self._references)
            self.checks, self.seconds = (
                self.checks + 1,
                self.seconds + time.process_time() - started,
            )
        return "moved" if self.sight.is_moved else "astray" if self.sight.is_astray else "online"


def reduced(pixels: Pixels) -> Pixels:
    scale = min(1, WIDTH / pixels.shape[1])
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def recordings() -> Iterator[tuple[str, str, list[Pixels]]]:
    for species, patterns in FILES.items():
        for pattern in patterns:
            paths = sorted(DATA.glob(pattern))
            if "crowded" in pattern:
                paths = [path for path in paths if int(path.stem) < OTHER_CAMERA_FROM]
            yield pattern, species, [reduced(Picture.open(path).reduced(1)) for path in paths]
    dim = sorted(DATA.glob("unlabelled/chickens/jeisa-dim*"))
    for numbers in DIM_CAMERAS:
        frames = [reduced(Picture.open(dim[number - 1]).reduced(1)) for number in numbers]
        yield f"jeisa-dim {numbers}", "chicken", frames
    for clip in sorted(DATA.glob("clips/*.mp4")):
        with av.open(clip) as container:
            step = container.streams.video[0].frames // CLIP_FRAMES
            chosen = islice(container.decode(video=0), 0, None, step)
            frames = [reduced(frame.to_ndarray(format="rgb24")) for frame in chosen]
        yield clip.name, "pig" if clip.name.startswith("pig") else "chicken", frames


def knock(right: float = 0, down: float = 0, degrees: float = 0, zoom: float = 1) -> Callable:
    def knocked(pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
        matrix[:, 2] += right * width, down * width
        return cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)

    return knocked


def cover(share: float, thing: Pixels) -> Callable:
    def covered(pixels: Pixels) -> Pixels:
        pixels, columns = pixels.copy(), round(share * pixels.shape[1])
        pixels[:, :columns] = cv2.resize(thing, pixels.shape[1::-1])[:, :columns]
        return pixels

    return covered


def dirty(pixels: Pixels) -> Pixels:
    spots = cv2.resize(
        np.random.default_rng(0).random((9, 16)), pixels.shape[1::-1], interpolation=2
    )
    dirt = (4 * (spots - 0.7)).clip(0, 0.8)[..., None]
    return (pixels * (1 - dirt) + dirt * (70, 55, 35)).astype(np.uint8)


THING = Picture.open(sorted(DATA.glob("no-animals/train/*"))[0]).reduced(1)
SHEET = np.full((1, 1, 3), 150, np.uint8)
CHANGES = {
    "shifted by 2%": knock(right=0.02),
    "a third as bright": lambda pixels: pixels // 3,
    "a dirty lens": dirty,
    "shifted by 4%": knock(right=0.04),
    "lowered by 4%": knock(down=0.04),
    "shifted by 25%": knock(right=-0.25),
    "turned by 5 degrees": knock(degrees=5),
    "turned by 30 degrees": knock(degrees=30),
    "zoomed by 10%": knock(zoom=1.1),
    "zoomed by 50%": knock(zoom=1.5),
    "covered by a thing": cover(1, THING),
    "covered by a plain sheet": cover(1, SHEET),
    "half covered by a thing": cover(0.5, THING),
    "half covered by a plain sheet": cover(0.5, SHEET),
    "a third covered, at the top": lambda p: cv2.transpose(cover(0.34, THING)(cv2.transpose(p))),
    "a fifth covered": cover(0.2, THING),
}

cv2.setNumThreads(1)
counters = {species: Counter(species) for species in FILES}
outcomes: dict[str, Tally[str]] = {change: Tally() for change in CHANGES}
for name, species, frames in recordings():
    camera = Camera(counters[species])
    states = Tally(camera.shows(pixels, always=True) for pixels in frames)
    print(f"{name}: {dict(states)}, {1000 * camera.seconds / camera.checks:.0f} ms a check")
    for change, changed in CHANGES.items():
        later = camera.copy()
        *_, state = (later.shows(changed(p)) for p in islice(cycle(frames[:-4:-1]), A_MINUTE))
        outcomes[change][state] += 1
        if state == "online" and list(CHANGES).index(change) >= 3:
            print(f"    {change}: online, with {later.sight.animals} of {camera.sight.animals}")
for change, tally in outcomes.items():
    print(f"{change}: {dict(tally)}")
