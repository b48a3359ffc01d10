"""The contract between a network and the runtime.

The input is uint8 RGB, batch by height by width by 3, with sides that are multiples of 32.
The output has one row of channels for each cell of 8 by 8 pixels.
"""

from barncount.vision.arrays import Floats

INPUT = "pixels"
OUTPUT = "cells"
SIDE_MULTIPLE = 32
STRIDE = 8

# Every network:
COVER = 0  # how strongly the network sees an animal there, from 0 to 1
SIZE = 1  # that animal's size in input pixels, where the network chooses its scale

# Chickens:
DENSITY = 2  # birds in the cell

# Pigs: one or more proposals, end to end.
PROPOSALS = slice(2, None)
PROPOSAL_LENGTH = 6

# Within a proposal:
BOX = slice(0, 4)  # x1, y1, x2, y2 in input pixels
QUALITY = 4  # the box's expected IoU with a pig, which orders suppression
SCORE = 5  # the probability that the box, if it survives suppression, adds a pig to the count


def proposals(cells: Floats) -> Floats:
    """A view of rows by columns by proposals by their channels."""
    return cells[..., PROPOSALS].reshape(*cells.shape[:2], -1, PROPOSAL_LENGTH, copy=False)
