"""What else a farm's camera sees: litter, rails, equipment, other things and a burnt-in clock."""

import cv2
import numpy as np
from numpy.random import Generator

from barncount.vision.arrays import Pixels
from barncount.vision.boxes import intersections
from barncount_training.augment.scene import Scene, log_uniform


def add_clutter(scene: Scene, animal_size: float, rng: Generator) -> None:
    for chance, draw in ((0.2, _equipment), (0.2, _rails), (0.07, _mesh), (0.08, _clock)):
        if rng.random() < chance:
            draw(scene, animal_size, rng)


def scatter_things(scene: Scene, source: Pixels, size: float, rng: Generator) -> None:
    """Paste blobs of a picture without animals, or whatever is pasted would pass for one."""
    side = len(scene.pixels)
    for _ in range(rng.integers(1, 7)):
        sides = np.clip(size * np.exp(rng.normal(0.1, 0.4, 2)), 6, side // 2).astype(int)
        (x, y), (left, top) = rng.integers(0, side - sides, (2, 2))
        if intersections(scene.boxes, np.array([[x, y, x + sides[0], y + sides[1]]])).any():
            continue
        knots = np.pad(rng.uniform(0.3, 1.4, (3, 3)), 1).astype(np.float32)
        alpha = (cv2.resize(knots, sides.tolist(), interpolation=cv2.INTER_CUBIC) * 8 - 3).clip(
            0, 1
        )
        area = np.s_[y : y + sides[1], x : x + sides[0]]
        thing = source[top : top + sides[1], left : left + sides[0]]
        scene.pixels[area] = cv2.blendLinear(thing, scene.pixels[area], alpha, 1 - alpha)


def draw_litter(side: int, animal_size: float, rng: Generator) -> Pixels:
    """Shavings, husks or straw, from dark to nearly as pale as a white bird."""

    def noise(grain: float) -> Pixels:
        knots = rng.standard_normal((max(2, int(side / grain)),) * 2, np.float32)
        return cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)

    flakes = noise(max(1, animal_size * rng.uniform(0.02, 0.12))) * rng.uniform(0.04, 0.2)
    stains = noise(animal_size * rng.uniform(0.5, 4)) * rng.uniform(0.02, 0.12)
    tan = rng.uniform(60, 185) * (1 - np.array([0, 0.2, 0.6]) * rng.random())
    litter: Pixels = ((1 + flakes + stains)[..., None] * tan).clip(0, 255).astype(np.uint8)
    return litter


def _colour(rng: Generator) -> list[float]:
    colour = rng.uniform(30, 250) + rng.normal(0, rng.choice([6, 50], p=[0.7, 0.3]), 3)
    return [float(channel) for channel in colour.clip(0, 255)]


def _equipment(scene: Scene, size: float, rng: Generator) -> None:
    """Buckets, lamps and troughs of about an animal's size, on free floor."""
    for _ in range(rng.integers(1, 6)):
        middle = rng.uniform(0, len(scene.pixels), 2)
        radius = size * log_uniform(rng, 0.25, 0.8)
        if intersections(scene.boxes, np.hstack([middle - radius, middle + radius])[None]).any():
            continue
        aspect, angle, is_round = rng.uniform(0.5, 1), rng.uniform(0, 180), rng.random() < 0.5
        for ring in (1, *np.sort(rng.uniform(0.2, 0.95, rng.integers(3)))[::-1]):
            shape = (middle.tolist(), (2 * radius * ring, 2 * radius * ring * aspect), angle)
            if is_round:
                cv2.ellipse(scene.pixels, shape, _colour(rng), -1, cv2.LINE_AA)
            else:
                corners = cv2.boxPoints(shape).astype(np.int32)
                cv2.fillPoly(scene.pixels, [corners], _colour(rng), cv2.LINE_AA)


def _rails(scene: Scene, size: float, rng: Generator) -> None:
    side = len(scene.pixels)
    angle = rng.uniform(0, np.pi)
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    start, gap = rng.uniform(0, side, 2), size * rng.uniform(0.3, 1.2)
    colour, width = _colour(rng), max(1, int(size * rng.uniform(0.02, 0.11)))
    for rail in range(rng.integers(1, 7)):
        ends = start + across * gap * rail + np.outer([-side, side], along)
        cv2.polylines(scene.pixels, [ends.astype(np.int32)], False, colour, width, cv2.LINE_AA)


def _mesh(scene: Scene, size: float, rng: Generator) -> None:
    """Wire netting or a grating. Its pale knots and holes pass for very small birds."""
    side, angle = len(scene.pixels), rng.uniform(0, np.pi)
    gap, wires = log_uniform(rng, 5, 30), np.zeros_like(scene.known)
    width = max(1, int(gap * rng.uniform(0.05, 0.3)))
    for turn in (angle, angle + rng.uniform(0.9, np.pi / 2)):
        along, across = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        middles = side / 2 + np.arange(-side, side, gap)[:, None, None] * across
        ends = (middles + np.outer([-side, side], along)).astype(np.int32)
        cv2.polylines(wires, list(ends), False, (255,), width, cv2.LINE_AA)
    if gap > size / 3 or width > size / 25:  # It would hide the animals, so it lies under them.
        for x1, y1, x2, y2 in scene.boxes[:, :4].astype(int):
            wires[y1:y2, x1:x2] = 0
    alpha = wires.astype(np.float32) * (rng.uniform(0.4, 1) / 255)
    wire = np.full_like(scene.pixels, rng.integers(20, 256))
    scene.pixels = cv2.blendLinear(wire, scene.pixels, alpha, 1 - alpha)


def _clock(scene: Scene, size: float, rng: Generator) -> None:
    text = "{:04}-{:02}-{:02} {:02}:{:02}".format(*rng.integers(0, [2100, 13, 32, 24, 60]))
    corner = (rng.uniform(-0.2, 0.9, 2) * len(scene.pixels)).astype(int).tolist()
    scale, weight = rng.uniform(0.3, 0.9), int(rng.integers(1, 3))
    cv2.putText(scene.pixels, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (245,) * 3, weight)
