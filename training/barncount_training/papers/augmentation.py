"""The papers' augmentation: mosaic, scale, translation, flips, HSV and cutout."""

from functools import cache
from itertools import product

import cv2
import numpy as np
from numpy.random import Generator

from barncount.vision.arrays import Floats, Pixels
from barncount.vision.boxes import areas, intersections
from barncount_training.augment.scene import Scene, log_uniform
from barncount_training.augment.tiles import paint, warp_boxes
from barncount_training.datasets.corpus import Part, draw_example
from barncount_training.datasets.example import Example
from barncount_training.recipe import Frame

_GREY = 114
_MAX_BLANKED = 0.6


def frame_scale(example: Example, frame: Frame) -> float:
    return float(frame.size / np.sqrt(example.size[0] * example.size[1]))


class FrameSampler:
    """A crop smaller than the frame is a random window of it."""

    def __init__(self, corpus: list[Part], frame: Frame, crop: int) -> None:
        self._corpus, self._frame, self._crop = corpus, frame, crop
        self._most_occluded, self._mean_gap = cache(Example.most_occluded), cache(Example.mean_gap)

    def scene(self, rng: Generator, done: float = 0) -> Scene:
        frame, scene = self._frame, Scene.blank(self._crop, _GREY)
        zoom = rng.uniform(1 - frame.scale, 1 + frame.scale)
        shift = rng.uniform(-frame.translate, frame.translate, 2) * self._crop
        (self._mosaic if rng.random() < frame.mosaic else self._single)(scene, zoom, shift, rng)
        if any(frame.hsv):
            scene.pixels = shift_hsv(scene.pixels, rng.uniform(-1, 1, 3) * frame.hsv)
        if rng.random() < frame.cutout:
            cut_holes(scene, rng)
        return scene

    def _single(self, scene: Scene, zoom: float, shift: Floats, rng: Generator) -> None:
        example = draw_example(self._corpus, rng)
        spare = self._crop - self._extent(example, zoom)
        corner = shift + spare * rng.random(2)
        self._place(scene, (0, 0, self._crop, self._crop), example, zoom, corner, rng)

    def _mosaic(self, scene: Scene, zoom: float, shift: Floats, rng: Generator) -> None:
        """Four pictures meet at one point, which may lie outside the crop."""
        side, examples = self._crop, [draw_example(self._corpus, rng) for _ in range(4)]
        extents = [self._extent(example, zoom) for example in examples]
        reach = np.maximum(np.mean(extents, axis=0) - side / 2, side / 8)
        junction = (side / 2 + shift + rng.uniform(-1, 1, 2) * reach).round()
        x, y = junction.clip(0, side).astype(int).tolist()
        quarters = product([(0, x, 1), (x, side, 0)], [(0, y, 1), (y, side, 0)])
        for example, extent, (across, down) in zip(examples, extents, quarters, strict=True):
            (left, top), (right, bottom), before = zip(across, down, strict=True)
            if left < right and top < bottom:
                corner = junction - extent * before
                self._place(scene, (left, top, right, bottom), example, zoom, corner, rng)

    def _extent(self, example: Example, zoom: float) -> Floats:
        return np.multiply(example.size, zoom * frame_scale(example, self._frame))

    def _place(
        self,
        scene: Scene,
        window: tuple[int, int, int, int],
        example: Example,
        zoom: float,
        corner: Floats,
        rng: Generator,
    ) -> None:
        linear = np.eye(2) * zoom * frame_scale(example, self._frame)
        scene.gap = self._mean_gap(example) * float(linear[0, 0])
        if rng.random() < self._frame.flip:
            linear[0, 0] *= -1
            corner = corner + self._extent(example, zoom) * (1, 0)
        paint(scene, window, example, linear, corner - window[:2])
        occluded = warp_boxes(self._most_occluded(example), linear, corner)
        occluded = occluded.clip(window[:2] * 2, window[2:] * 2).round().astype(int)
        scene.occluded += map(tuple, occluded[areas(occluded) > 0].tolist())


def shift_hsv(pixels: Pixels, changes: Floats) -> Pixels:
    """Turn the hue by a share of its circle, and scale saturation and value by 1 plus a share."""
    levels = np.arange(256.0)
    hues = (levels + 180 * changes[0]).round() % 180
    table = np.dstack([hues, *(np.minimum(levels * (1 + change), 255) for change in changes[1:])])
    hsv = cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV), table.astype(np.uint8))
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)


def cut_holes(scene: Scene, rng: Generator) -> None:
    """Blank out patches, each too small to take most of an animal."""
    side = len(scene.pixels)
    for _ in range(rng.integers(1, 9)):
        sides = [log_uniform(rng, side / 32, side / 5) for _ in range(2)]
        corner = rng.uniform(0, side, 2)
        hole = np.hstack([corner, corner + sides]).astype(int)
        if (
            intersections(scene.boxes, hole[None])[:, 0] <= _MAX_BLANKED * areas(scene.boxes)
        ).all():
            scene.pixels[hole[1] : hole[3], hole[0] : hole[2]] = rng.integers(64, 192, 3)
