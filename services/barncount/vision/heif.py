"""Catch a kind of damage on which pi-heif 1.4 crashes the process, where it should raise."""

import re
from typing import BinaryIO

import pi_heif

# An item's entry: the box's size, its name, its version and flags, and two or three numbers.
_ITEM = re.compile(rb"(\x00\x00..)infe(?:[\x00-\x02].{7}|\x03.{9})", re.DOTALL)


def check_item_names(file: BinaryIO) -> None:
    """Raises `ValueError` for a HEIF file in which an item's type or name is not UTF-8."""
    file.seek(0)
    if pi_heif.get_file_mimetype(file).startswith("image/"):
        content = file.read()
        for item in _ITEM.finditer(content):
            end = max(item.start() + int.from_bytes(item[1]), item.end() + 4)
            content[item.end() : end].decode()
