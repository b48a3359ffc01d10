"""How much a figure owes to the choice of pictures."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def interval(
    pictures: Sequence[T], figure: Callable[[list[T]], float], draws: int = 1000
) -> tuple[float, float]:
    """The middle 95% of `figure`, over sets of as many pictures drawn with replacement.

    It treats the pictures as independent, so it is too narrow for frames of one recording.
    """
    picks = np.random.default_rng(0).integers(len(pictures), size=(draws, len(pictures)))
    figures = [figure([pictures[index] for index in pick]) for pick in picks]
    low, high = np.percentile(figures, [2.5, 97.5])
    return float(low), float(high)
