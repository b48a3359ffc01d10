"""Pictures of single birds, from which DFCCNet makes its kernels."""

import cv2
import numpy as np

from barncount.common.errors import DatasetError, UnreadableError
from barncount.vision.arrays import Pixels
from barncount.vision.boxes import covered_shares
from barncount.vision.picture import Picture
from barncount_training.datasets.corpus import Part
from barncount_training.datasets.example import Example


def find_exemplars(corpus: list[Part], number: int, side: int) -> list[Pixels]:
    """The dataset's own, or else the labelled birds that stand freest, from pictures in turn."""
    try:
        if own := [path for part in corpus for path in part.exemplars][:number]:
            return [Picture.open(path).resized((side, side)) for path in own]
        examples = [e for part in corpus for e in part.training if len(e.boxes)]
        examples = examples[:: max(1, len(examples) // number)][:number]
        each = -(-number // len(examples))
        return [bird for example in examples for bird in _freest(example, each, side)][:number]
    except UnreadableError as error:
        raise DatasetError(f"a picture of the exemplar birds: {error}") from error


def _freest(example: Example, number: int, side: int) -> list[Pixels]:
    boxes, pixels = example.boxes, Picture.open(example.path).reduced(1)
    cut_off = ((boxes[:, :2] < 1) | (boxes[:, 2:] > np.subtract(example.size, 1))).any(axis=1)
    chosen = boxes[np.argsort(covered_shares(boxes) + cut_off, kind="stable")[:number]]
    return [
        cv2.resize(pixels[y1 : y2 + 1, x1 : x2 + 1], (side, side), interpolation=cv2.INTER_AREA)
        for x1, y1, x2, y2 in chosen.clip(0).astype(int)
    ]
