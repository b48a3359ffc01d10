"""Counting files in this process: the Python API, on which `barncount count` is built."""

from barncount.common.errors import BarncountError
from barncount.inference.result import Result
from barncount.local.file_counter import Counter
from barncount.vision.zones import Zone

__all__ = ["BarncountError", "Counter", "Result", "Zone"]
