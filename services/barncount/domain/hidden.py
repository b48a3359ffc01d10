"""Pigs that others hide. The more the pigs in view overlap, the more of them there are."""

from barncount.vision.arrays import Floats
from barncount.vision.boxes import covered_shares

_BEHIND_A_COVERED_PIG = 0.1
"""Chosen on the `train` recordings of two pens; see docs/inventory.md."""


def hidden_behind(boxes: Floats) -> Floats:
    """For each box, the part of a hidden pig that it stands for."""
    hidden: Floats = _BEHIND_A_COVERED_PIG * covered_shares(boxes).clip(0, 1)
    return hidden
