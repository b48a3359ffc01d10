"""Pigs as boxes: from a detector's cells, merged over passes, and drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np

from barncount.inference.cells import BOX, QUALITY, SCORE, STRIDE, proposals
from barncount.inference.marks.base import SURE_COLOUR, UNSURE_COLOUR, Chances, Marks
from barncount.inference.record import Settings
from barncount.vision.arrays import Floats, Indices, Pixels, Size
from barncount.vision.boxes import areas, centres, intersections, ious, suppress_overlaps

LOWEST_SCORE = 0.01
"""Boxes below it are too faint to matter to any figure."""
_POSSIBLE_SCORE, _UNSURE_SCORE, _SURE_SCORE = 0.05, 0.2, 0.7
_NESTED = 0.8
_WINDOW, _MARGIN = 64, 8
_DASH = 7


@dataclass(frozen=True, eq=False)
class Boxes(Marks):
    """`values` has rows of x1, y1, x2, y2 and score in the upright picture's pixels, best first."""

    species, name, stored_type = "pig", "boxes", np.float32
    calibration, labelme_shape = "min_score", "rectangle"

    candidates: Floats | None = None
    """Those boxes, and the ones that score too low to count. They are not stored."""
    score_sum: float | None = None
    """Where the scores were added up, their sum. Rounded, it is the number of boxes."""

    @classmethod
    def decode(
        cls, passes: Iterable[tuple[Floats, Settings]], picture: Size, min_score: float | None
    ) -> Self:
        seen = [(find_pigs(cells, picture, settings), settings) for cells, settings in passes]
        lead, found = seen[0][1], []
        threshold = lead.min_score if min_score is None else min_score
        for pigs, settings in seen:
            pigs = pigs[pigs[:, 4] >= min(LOWEST_SCORE, threshold)]
            if settings is not lead:
                pigs = rescored(pigs, settings.min_score, lead.min_score)
            found.append(pigs)
        candidates = merge_pigs(found, max(settings.max_iou for _, settings in seen), threshold)
        if min_score is not None or lead.summed_from is None:
            return cls(candidates[candidates[:, 4] >= threshold], candidates)
        total = min(sum(count_pigs(*each) for each in seen) / len(seen), len(candidates))
        return cls(candidates[: round(total)], candidates, total)

    @staticmethod
    def lesson(cells: Floats, settings: Settings, picture: Size) -> tuple[Floats, Floats]:
        pigs = find_pigs(cells, picture, settings)
        boxes, scores = np.hsplit(pigs[pigs[:, 4] > _UNSURE_SCORE], [4])
        sure = scores[:, 0] >= settings.min_score
        # A box that lies within a better one is most often a second box on the same pig.
        within = intersections(boxes, boxes) / areas(boxes)[:, None]
        nested = (np.tril(within, -1)[:, sure] > _NESTED).any(axis=1)
        return boxes[sure & ~nested], boxes[sure == nested]

    @staticmethod
    def shift_cells(cells: Floats, x: int, y: int) -> Floats:
        cells = cells.copy()
        proposals(cells)[..., BOX] += (x, y, x, y)
        return cells

    @staticmethod
    def mirror_cells(cells: Floats) -> Floats:
        cells = cells[:, ::-1].copy()
        boxes = proposals(cells)[..., BOX]
        boxes[..., [0, 2]] = cells.shape[1] * STRIDE - boxes[..., [2, 0]]
        return cells

    @property
    def total(self) -> float:
        return len(self.values) if self.score_sum is None else self.score_sum

    def spread(self, picture: Size) -> tuple[Floats, Floats]:
        return centres(self.values) / picture, np.ones(len(self.values))

    def chances(self, picture: Size) -> Chances:
        boxes = self.values if self.candidates is None else self.candidates
        boxes = boxes[boxes[:, 4] >= _POSSIBLE_SCORE]
        scores = boxes[:, 4]
        return Chances(centres(boxes) / picture, scores, scores * (1 - scores), 0 * scores)

    def shapes(self, picture: Size) -> Floats:
        return self.values[:, :4].reshape(-1, 2, 2)

    def boxes(self, picture: Size) -> Floats:
        return self.values[:, :4]

    def draw(self, canvas: Pixels, zoom: float, on_heat_map: bool) -> Pixels:
        boxes = (self.values[:, :4] * zoom).round().astype(int).tolist()
        for (x1, y1, x2, y2), score in zip(boxes, self.values[:, 4], strict=True):
            if score >= _SURE_SCORE:
                cv2.rectangle(canvas, (x1, y1), (x2, y2), SURE_COLOUR, 2)
            else:
                _draw_dashed(canvas, x1, y1, x2, y2)
        return canvas

    @property
    def doubt(self) -> float:
        return float((1 - self.values[:, 4]).sum())


def _draw_dashed(canvas: Pixels, x1: int, y1: int, x2: int, y2: int) -> None:
    """Colour alone would not set it apart for the colour-blind."""
    across = [((x, y), (min(x + _DASH, x2), y)) for x in range(x1, x2, 2 * _DASH) for y in (y1, y2)]
    down = [((x, y), (x, min(y + _DASH, y2))) for y in range(y1, y2, 2 * _DASH) for x in (x1, x2)]
    for start, end in across + down:
        cv2.line(canvas, start, end, UNSURE_COLOUR, 2)


def find_pigs(cells: Floats, picture: Size, settings: Settings) -> Floats:
    """Rows of x1, y1, x2, y2 and score in the picture's pixels, best first, however faint."""
    seen = np.tile(cells.shape[1::-1], 2) * STRIDE
    corners = product(range(0, cells.shape[0], _WINDOW), range(0, cells.shape[1], _WINDOW))
    offered = proposals(cells)
    found = np.concatenate([_survivors(offered, np.array(corner), settings) for corner in corners])
    boxes = (found[:, BOX] / seen).clip(0, 1) * np.tile(picture, 2)
    pigs = np.column_stack([boxes, found[:, SCORE]])[areas(boxes) > 0]
    return pigs[np.argsort(-pigs[:, 4], kind="stable")]


def count_pigs(pigs: Floats, settings: Settings) -> float:
    """A score is a probability, so two boxes of 0.5 are one pig where a threshold sees 0 or 2."""
    scores = pigs[:, 4]
    sure = int((scores >= settings.min_score).sum())
    if settings.summed_from is None or not sure:
        return sure
    return float(scores[scores >= settings.summed_from].sum(dtype=float))


def _survivors(offered: Floats, corner: Indices, settings: Settings) -> Floats:
    """Suppress within one window of cells. Rival boxes come from nearby, so time stays linear."""
    start, end = (corner - _MARGIN).clip(0), corner + _WINDOW + _MARGIN
    window = offered[start[0] : end[0], start[1] : end[1]]
    likely = window[..., QUALITY] > settings.min_quality
    found, places = window[likely], np.argwhere(likely)[:, :2] + start
    kept = suppress_overlaps(found[:, BOX], found[:, QUALITY], settings.max_iou)
    own: Floats = found[kept[((places[kept] - corner) // _WINDOW == 0).all(axis=1)]]
    return own


def rescored(pigs: Floats, own_threshold: float, threshold: float) -> Floats:
    """Bend the scores so that one threshold falls on another."""
    scores = np.interp(pigs[:, 4], (0, own_threshold, 1), (0, threshold, 1))
    return np.column_stack([pigs[:, :4], scores])


def merge_pigs(passes: Sequence[Floats], max_iou: float, threshold: float) -> Floats:
    """As many boxes reach the threshold as did in the mean pass.

    IO-YOLOv5 stops at suppression, which counts every pass's false boxes. A mean score alone would
    count too few, as the passes differ on the hard pigs.
    """
    if len(passes) == 1:
        return passes[0]
    merged = _vote(passes, max_iou)
    count = round(float(np.mean([(found[:, 4] >= threshold).sum() for found in passes])))
    if count == (merged[:, 4] >= threshold).sum():
        return merged
    scores = np.concatenate([[1], merged[:, 4], [0]])
    cut = min(count, len(merged))
    return rescored(merged, float(scores[cut : cut + 2].mean()), threshold)


def _vote(passes: Sequence[Floats], max_iou: float) -> Floats:
    """Suppression picks the pigs, and each gets the passes' mean box and score. Best first."""
    pool = np.concatenate(passes)
    pigs = pool[suppress_overlaps(pool, pool[:, 4], max_iou)]
    totals = np.zeros_like(pigs)
    for found in filter(len, passes):
        blocks = np.array_split(found, len(found) // 256 + 1)
        nearest = np.concatenate([ious(block, pigs).argmax(axis=1) for block in blocks])
        chosen, best = np.unique(nearest, return_index=True)
        totals[chosen] += np.column_stack([found[best, :4] * found[best, 4:], found[best, 4]])
    totals = totals[totals[:, 4] > 0]
    merged = np.column_stack([totals[:, :4] / totals[:, 4:], totals[:, 4] / len(passes)])
    return merged[np.argsort(-merged[:, 4], kind="stable")]
