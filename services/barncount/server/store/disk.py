"""Keep room on a local disk, since a full one would stop even history and expiry."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from barncount.common.errors import ServiceError

NEARLY_FULL = "the server's disk is nearly full"
_KEPT_FREE = 500 * 2**20
_RESERVE_SHARE = 16


def is_nearly_full(folder: Path) -> bool:
    free, wanted = _room(folder)
    return free < wanted


def require_room(folder: Path) -> None:
    if is_nearly_full(folder):
        raise ServiceError("RESOURCE_EXHAUSTED", f"{NEARLY_FULL}; send it later")


def keep_reserve(folder: Path) -> None:
    """Hold some space in a file, and give it up when another program has filled the disk."""
    (free, wanted), path = _room(folder), folder / "reserve"
    size = wanted // _RESERVE_SHARE
    if free < size / 2:
        path.unlink(missing_ok=True)
    elif free > wanted + size and not path.exists():
        with suppress(OSError, AttributeError), path.open("wb") as file:  # macOS lacks the call.
            os.posix_fallocate(file.fileno(), 0, size)


def _room(folder: Path) -> tuple[float, int]:
    """The free bytes, and how many should stay free."""
    try:
        usage = shutil.disk_usage(folder)
    except OSError:  # Whatever writes there reports that.
        return 0, 0
    return usage.free, min(_KEPT_FREE, usage.total // 10)
