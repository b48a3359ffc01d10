"""Finds an MPEG-TS or Matroska file that is cut inside a packet, which FFmpeg reads in silence."""

import os
from typing import BinaryIO

_TS_SYNC = 0x47
_TS_PACKETS = ((188, 188), (188, 192), (204, 204))  # From the sync byte to the end; the whole.
_MATROSKA_SEGMENT = 0x08538067


def is_cut(file: BinaryIO, format_: str) -> bool:
    size = file.seek(0, os.SEEK_END)
    if format_ == "mpegts":
        file.seek(max(0, size - 1024))
        tail = file.read()
        if not any(tail[-188:]):  # Space that the recorder reserved and didn't use.
            return False
        return not any(set(tail[-last::-step]) == {_TS_SYNC} for last, step in _TS_PACKETS)
    return format_.startswith("matroska") and _overruns(file, size)


def _overruns(file: BinaryIO, size: int) -> bool:
    """Whether an element is longer than what is left of the file."""
    file.seek(0)
    while file.tell() < size:
        name, length = _number(file), _number(file)
        if length is None:  # A recorder that streams leaves it open. Its children follow.
            continue
        if file.seek(length, os.SEEK_CUR) > size:
            return True
        if name in (_MATROSKA_SEGMENT, 0):
            break
    return False


def _number(file: BinaryIO) -> int | None:
    """An EBML number, whose leading zeros give its length. None stands for "unknown"."""
    first = file.read(1) or b"\x81"  # Past the end, any length overruns.
    if not first[0]:
        return 0
    count = 9 - first[0].bit_length()
    mask = (1 << 7 * count) - 1
    value = int.from_bytes((first + file.read(count - 1)).ljust(count, b"\1")) & mask
    return None if value == mask else value
