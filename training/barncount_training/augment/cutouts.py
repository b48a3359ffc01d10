"""Copy and paste: animals cut from their pictures, recoloured and crowded into others."""

import cv2
import numpy as np
from numpy.random import Generator

from barncount.vision.arrays import Floats, Pixels
from barncount.vision.boxes import areas, centres, intersections, sizes
from barncount.vision.picture import reduction_for
from barncount_training.augment.coats import choose_coat, coat_tints, downy
from barncount_training.augment.scene import Scene, log_uniform
from barncount_training.augment.tiles import load_pixels
from barncount_training.datasets.example import Example

_CUTOUT_SIZE = 96
_MAX_BOXES_PER_PICTURE = 15
_MAX_CUTOUTS = 600
_MAX_HIDDEN, _MAX_HIDDEN_UPRIGHT = 0.45, 0.65
_MIN_SOURCE_SIZE = 36
_MIN_CONTRAST = 15
_PALE = 120


def cut_out(examples: list[Example], from_boxes: bool, rng: Generator) -> list[Pixels]:
    """RGBA patches of whole animals: those with outlines and, if asked, those that stand apart."""
    patches: list[Pixels | None] = []
    for index in rng.permutation(len(examples)):
        example = examples[index]
        boxes = example.boxes
        inside = ((boxes[:, :2] > 2) & (boxes[:, 2:] < np.subtract(example.size, 2))).all(axis=1)
        large = sizes(boxes) >= _MIN_SOURCE_SIZE
        rows = [row for row in example.outlines if large[row] and _is_whole(example, row)]
        if from_boxes and not example.outlines:
            apart = intersections(boxes, boxes).sum(axis=1) < 1.3 * areas(boxes)
            rows = rng.permutation(np.flatnonzero(large & inside & apart))[
                :_MAX_BOXES_PER_PICTURE
            ].tolist()
        patches += [_patch(example, row) for row in rows]
        if len(patches) >= _MAX_CUTOUTS:
            break
    return [patch for patch in patches if patch is not None]


def paste_animals(
    scene: Scene,
    cutouts: list[Pixels],
    size: float,
    stretch: float,
    rng: Generator,
    down: Floats | None = None,
) -> None:
    """With `down`, they are made young chicks of that colour."""
    side = len(scene.pixels)
    room = np.clip((side / size) ** 2 * 1.1, 2, 70)
    is_upright = rng.random() < 0.35  # As seen from the ground.
    heading, spread = (
        0 if is_upright else rng.uniform(0, 360),
        rng.choice([1.25, 1.9], p=[0.7, 0.3]),
    )
    coat = choose_coat(rng) if rng.random() < 0.35 else None
    if rng.random() < 0.5:  # A herd is most often of one breed.
        cutouts = [cutouts[index] for index in rng.integers(len(cutouts), size=3)]
    light = np.clip(np.percentile(scene.pixels[::8, ::8], 95) / 210, 0.55, 1.1)
    if not len(scene.boxes):  # With no animal to match, most are paler than their floor.
        light = rng.uniform(light, 1.25)
    pile = _Pile(scene, _MAX_HIDDEN_UPRIGHT if is_upright else _MAX_HIDDEN)
    for _ in range(rng.integers(1, room + 1 + 3 * is_upright)):
        place = rng.uniform(0, side, 2)
        if len(scene.boxes) and rng.random() < 0.6:  # Animals huddle.
            # From the ground, one that stands in front is lower in the picture.
            bearing = rng.uniform(0, np.pi if is_upright else 2 * np.pi)
            step = size * rng.uniform(0.35, 1) * np.array([np.cos(bearing), np.sin(bearing)])
            place = rng.choice(centres(scene.boxes)) + step
        is_aligned = is_upright or rng.random() < 0.4
        angle = heading + rng.normal(0, 15) if is_aligned else rng.uniform(0, 360)
        own_size = min(size * log_uniform(rng, 0.95 / spread, 0.95 * spread), side)
        patch = _turned(cutouts[rng.integers(len(cutouts))], own_size, angle, stretch, rng)
        is_pale = patch[len(patch) // 2, len(patch) // 2, :3].mean() > _PALE
        if down is not None:
            before = np.array(cv2.mean(patch, (patch[..., 3] > 127).view(np.uint8))[:3])
            patch[..., :3] = downy(patch[..., :3], before, down, own_size)
        elif coat is not None and is_pale and rng.random() < 0.9:
            patch[..., :3] *= coat_tints(coat, len(patch), own_size, rng)
        patch[..., :3] *= light * rng.uniform(0.8, 1.15)
        pile.add(patch, (place - np.divide(patch.shape[1::-1], 2)).astype(int), rng)


def _is_whole(example: Example, row: int) -> bool:
    """A comb or a tail may touch the picture's edge, but no long cut may run along it."""
    outline = example.outlines[row]
    at_edge = (outline < 3) | (outline > np.subtract(example.size, 3))
    steps = np.linalg.norm(np.roll(outline, 1, 0) - outline, axis=1)
    return bool(steps[(at_edge & np.roll(at_edge, 1, 0)).any(axis=1)].sum() < 0.04 * steps.sum())


def _patch(example: Example, row: int) -> Pixels | None:
    box = example.boxes[row]
    size = float(sizes(box[None])[0])
    scale = _CUTOUT_SIZE / size
    pixels = load_pixels(example, reduction_for(scale))
    margin = 0.15 * size
    corner, extent = box[:2] - margin, (box[2:] - box[:2] + 2 * margin) * scale
    zoom = scale * np.divide(example.size, pixels.shape[1::-1])
    matrix = np.column_stack([np.diag(zoom), zoom / 2 - 0.5 - corner * scale])
    rgb = cv2.warpAffine(pixels, matrix, extent.astype(int).tolist(), borderMode=cv2.BORDER_REFLECT)
    mask = np.zeros(rgb.shape[:2], np.uint8)
    if row in example.outlines:
        cv2.fillPoly(mask, [((example.outlines[row] - corner) * scale).astype(np.int32)], 1)
    else:
        mask = _grab_cut(rgb, int(margin * scale))
        if not 0.28 < mask.sum() / _CUTOUT_SIZE**2 < 0.75:
            return None
    if not mask.any():
        return None
    # Only the lamp is evened out: a black hen on pale grass stays black.
    lit = cv2.convertScaleAbs(rgb, alpha=np.clip(210 / (np.percentile(rgb, 97) + 1), 1, 2))
    return np.dstack([lit, cv2.GaussianBlur(mask * 255, (3, 3), 0)])


def _grab_cut(rgb: Pixels, margin: int) -> Pixels:
    height, width = rgb.shape[:2]
    labels = np.full((height, width), cv2.GC_BGD, np.uint8)
    labels[margin:-margin, margin:-margin] = cv2.GC_PR_BGD
    for share, label in ((0.33, cv2.GC_PR_FGD), (0.12, cv2.GC_FGD)):
        axes = (int(width * share), int(height * share))
        cv2.ellipse(labels, (width // 2, height // 2), axes, 0, 0, 360, label, -1)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(rgb, labels, (0, 0, 0, 0), *models, 2, cv2.GC_INIT_WITH_MASK)
    ragged = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.float32)
    return (cv2.GaussianBlur(ragged, (0, 0), 3.5) > 0.65).astype(np.uint8)


def _turned(cutout: Pixels, size: float, angle: float, stretch: float, rng: Generator) -> Pixels:
    scale = size / _CUTOUT_SIZE
    shape = [
        max(2, round(side * scale * log_uniform(rng, 1 / stretch, stretch)))
        for side in cutout.shape[1::-1]
    ]
    patch = cv2.resize(cutout[:, :: rng.choice([-1, 1])], shape, interpolation=cv2.INTER_AREA)
    side = int(np.linalg.norm(shape))
    matrix = cv2.getRotationMatrix2D((shape[0] / 2, shape[1] / 2), angle, 1)
    matrix[:, 2] += (side - np.array(shape)) / 2
    return cv2.warpAffine(patch, matrix, (side, side)).astype(np.float32)


class _Pile:
    """The animals that were pasted into a scene, and how much of each still shows."""

    def __init__(self, scene: Scene, max_hidden: float) -> None:
        self._scene, self._max_hidden, self._filmed = scene, max_hidden, scene.boxes
        self._owners = np.zeros(scene.known.shape, np.uint8)
        self._spare = np.array([np.inf])
        """The pixels that each owner can still lose. The first owner is the floor."""

    def add(self, patch: Pixels, corner: Pixels, rng: Generator) -> None:
        """Lay it on, with a shadow, unless it would bury an animal or vanish into the floor."""
        scene, side = self._scene, len(self._scene.pixels)
        solid = patch[..., 3] > 127
        x, y, width, height = cv2.boundingRect(solid.view(np.uint8))
        box = np.array([[x, y, x + width, y + height]]) + np.tile(corner, 2)
        spread = max(3, width // 5)
        start = np.maximum(box[0, :2] - spread // 2, corner).clip(0, side)
        end = np.minimum(box[0, 2:] + spread // 2, corner + len(patch)).clip(0, side)
        area, part = (
            np.s_[a[1] : b[1], a[0] : b[0]] for a, b in ((start, end), (start, end) - corner)
        )
        patch, solid = patch[part], solid[part]
        lost = np.bincount(self._owners[area][solid], minlength=len(self._spare))
        hidden = intersections(self._filmed, box)[:, 0] / areas(self._filmed)
        if not solid.any() or (hidden > _MAX_HIDDEN).any() or (lost > self._spare).any():
            return
        coat, floor = cv2.convertScaleAbs(patch[..., :3]), scene.pixels[area]
        if np.mean(cv2.mean(cv2.absdiff(coat, floor), solid.view(np.uint8))[:3]) <= _MIN_CONTRAST:
            return
        alpha = patch[..., 3] / 255
        shade = rng.uniform(0, 0.7) * cv2.blur(alpha, (spread, spread))
        shaded = cv2.blendLinear(np.zeros_like(floor), floor, shade, 1 - shade)
        scene.pixels[area] = cv2.blendLinear(coat, shaded, alpha, 1 - alpha)
        scene.known[area] |= solid
        scene.add_boxes(box, (0, 0, side, side))
        self._owners[area][solid] = len(self._spare)
        self._spare = np.append(self._spare - lost, self._max_hidden * solid.sum())
