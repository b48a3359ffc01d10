"""Boxes are rows that begin x1, y1, x2, y2."""

import numpy as np

from barncount.vision.arrays import Flags, Floats, Indices


def areas(boxes: Floats) -> Floats:
    sides: Floats = (boxes[:, 2:4] - boxes[:, :2]).clip(min=0)
    return sides[:, 0] * sides[:, 1]


def sizes(boxes: Floats) -> Floats:
    """An animal's size is the side of the square with its box's area."""
    sides: Floats = np.sqrt(areas(boxes))
    return sides


def centres(boxes: Floats) -> Floats:
    middles: Floats = (boxes[:, :2] + boxes[:, 2:4]) / 2
    return middles


def intersections(first: Floats, second: Floats) -> Floats:
    """The area that each of `first` (rows) shares with each of `second` (columns)."""
    a, b = first.T[:4, :, None], np.ascontiguousarray(second.T[:4, None])
    sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    np.maximum(sides, 0, out=sides)
    shared: Floats = sides[0] * sides[1]
    return shared


def covered_shares(boxes: Floats) -> Floats:
    """How much of each box the others overlap, added up."""
    blocks = np.array_split(boxes, len(boxes) // 256 + 1)
    shared = np.concatenate([intersections(block, boxes).sum(axis=1) for block in blocks])
    shares: Floats = shared / np.maximum(areas(boxes), 1e-9) - 1
    return shares


def neighbour_distances(points: Floats) -> Floats:
    """From each of two or more points to its nearest other one."""
    blocks = np.array_split(points, len(points) // 256 + 1)
    gaps = (np.linalg.norm(block[:, None] - points, axis=2) for block in blocks)
    return np.concatenate([np.partition(gap, 1, axis=1)[:, 1] for gap in gaps])


def ious(first: Floats, second: Floats) -> Floats:
    shared = intersections(first, second)
    ratio: Floats = shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)
    return ratio


def suppress_overlaps(boxes: Floats, ranks: Floats, max_iou: float) -> Indices:
    """Greedy non-maximum suppression, with no cap: the boxes kept, best first."""
    order = np.argsort(-ranks, kind="stable")
    kept: list[Indices] = [order[:0]]
    # In blocks, which keeps memory linear. OpenCV's NMSBoxes takes several times as long.
    while len(order):
        block, order = order[:128], order[128:]
        clashes = np.triu(ious(boxes[block], boxes[block]) > max_iou, 1)
        dropped = np.zeros(len(block), bool)
        for index in range(len(block)):
            if not dropped[index]:
                dropped |= clashes[index]
        kept.append(block[~dropped])
        order = order[(ious(boxes[kept[-1]], boxes[order]) <= max_iou).all(axis=0)]
    return np.concatenate(kept)


def match(found: Floats, labelled: Floats, min_iou: float = 0.5) -> Flags:
    """Which of `found`, taken in order, claim a labelled box that is still free."""
    overlaps = ious(found, labelled)
    hits = np.zeros(len(found), bool)
    for index in np.flatnonzero((overlaps >= min_iou).any(axis=1)):
        best = overlaps[index].argmax()
        if overlaps[index, best] >= min_iou:
            hits[index] = True
            overlaps[:, best] = 0
    return hits
