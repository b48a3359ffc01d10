"""The contract between a network and the runtime.

The input is uint8 RGB, batch by height by width by 3, with sides that are multiples of 32.
The output has one row of channels for each cell of 8 by 8 pixels.
"""

INPUT = "pixels"
OUTPUT = "cells"
SIDE_MULTIPLE = 32
STRIDE = 8

# Every network:
COVER = 0  # the probability that an animal covers the cell
SIZE = 1  # that animal's size in input pixels

# Chickens:
DENSITY = 2  # birds in the cell

# Pigs:
BOX = slice(2, 6)  # x1, y1, x2, y2 in input pixels
QUALITY = 6  # the box's expected IoU with a pig, which orders suppression
SCORE = 7  # the probability that the box, if it survives suppression, adds a pig to the count

MIN_QUALITY = 0.15
MAX_IOU = 0.65
