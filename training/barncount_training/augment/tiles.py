"""Warp a window of a labelled picture into a scene."""

import cv2
import numpy as np
from cachetools import LRUCache, cached
from numpy.random import Generator

from barncount.common.errors import DatasetError, UnreadableError
from barncount.vision.arrays import Floats, Pixels
from barncount.vision.boxes import centres, sizes
from barncount.vision.picture import Picture, reduction_for
from barncount_training.augment.scene import Scene, log_uniform
from barncount_training.datasets.example import Example
from barncount_training.recipe import Recipe

_MAX_ENLARGEMENT = 2.5


@cached(LRUCache(1_500_000_000, getsizeof=lambda pixels: pixels.nbytes))
def load_pixels(example: Example, reduction: int) -> Pixels:
    try:
        return Picture.open(example.path).reduced(reduction)
    except UnreadableError as error:
        raise DatasetError(f"{example.path}: {error}") from error


def lay_tile(
    scene: Scene,
    room: tuple[int, int, int, int],
    example: Example,
    animal_size: float,
    recipe: Recipe,
    rng: Generator,
) -> tuple[int, int]:
    """Fill `room` from its top left, as far as the picture reaches. Returns the far corner."""
    scale = (
        min(animal_size / float(np.median(sizes(example.boxes))), _MAX_ENLARGEMENT)
        if len(example.boxes)
        else log_uniform(rng, 0.7, 11) * len(scene.pixels) / max(example.size)
    )
    upright, tilt = _orientation(recipe, rng)
    extent = np.abs(upright) @ example.size * scale
    tile = np.minimum(np.subtract(room[2:], room[:2]), np.maximum(extent, 8)).astype(int)
    middle = np.divide(example.size, 2)
    linear = tilt @ upright * scale

    focus = rng.uniform(-0.5, 0.5, 2) * extent
    if len(example.boxes) and rng.random() < 0.75:
        animal = rng.choice(centres(example.boxes))
        focus = linear @ (animal - middle) + rng.uniform(-0.4, 0.4, 2) * tile
    slack = np.maximum(extent - tile, 0) / 2
    shift = tile / 2 - focus.clip(-slack, slack) - linear @ middle

    window = (room[0], room[1], room[0] + int(tile[0]), room[1] + int(tile[1]))
    paint(scene, window, example, linear, shift)
    if not len(example.boxes) and rng.random() < 0.3:  # Few pictures must stand for all things.
        tile = scene.pixels[window[1] : window[3], window[0] : window[2]]
        tile[:] = tile[..., rng.permutation(3)] ^ np.uint8(255 * (rng.random() < 0.3))
    return window[2:]


def paint(
    scene: Scene, window: tuple[int, int, int, int], example: Example, linear: Floats, shift: Floats
) -> None:
    """Show the example and its labels in `window`, from whose corner `shift` is measured."""
    tile = np.subtract(window[2:], window[:2])
    area = np.s_[window[1] : window[3], window[0] : window[2]]
    scene.pixels[area] = _warp(example, linear, shift, tile, int(scene.pixels[area][0, 0, 0]))
    scene.add_boxes(warp_boxes(example.boxes, linear, shift + window[:2]), window)
    if not example.complete:
        known = np.zeros(tile[::-1], np.uint8)
        for outline in example.outlines.values():
            cv2.fillPoly(known, [(outline @ linear.T + shift).astype(np.int32)], 1)
        scene.known[area] = known
    if example.ignored is not None:
        for x1, y1, x2, y2 in warp_boxes(example.ignored, linear, shift).clip(0).astype(int):
            scene.known[area][y1:y2, x1:x2] = 0


def _orientation(recipe: Recipe, rng: Generator) -> tuple[Floats, Floats]:
    """A mirror, stretch and quarter turn, which keep boxes exact, and then a tilt."""
    stretch = log_uniform(rng, 1 / recipe.stretch, recipe.stretch)
    upright = np.diag([stretch * rng.choice([-1, 1]), 1 / stretch])
    if rng.random() < recipe.overhead:
        upright = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), rng.integers(4)) @ upright
    angle = rng.uniform(-recipe.tilt, recipe.tilt) * (rng.random() < 0.35)
    return upright, np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _warp(example: Example, linear: Floats, shift: Floats, tile: Floats, grey: int) -> Pixels:
    pixels = load_pixels(example, reduction_for(abs(np.linalg.det(linear)) ** 0.5))
    linear = linear * np.divide(example.size, pixels.shape[1::-1])
    # OpenCV puts a pixel's centre at its index; boxes put it half a pixel further.
    matrix = np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5])
    return cv2.warpAffine(pixels, matrix, tile.tolist(), borderValue=(grey, grey, grey))


def warp_boxes(boxes: Floats, linear: Floats, shift: Floats) -> Floats:
    middles = centres(boxes) @ linear.T + shift
    # An animal is nearer to its box's ellipse than to its corners, which would swell as they turn.
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    return np.hstack([middles - halves, middles + halves])
