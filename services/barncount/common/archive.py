"""Unpack a user's zip within limits, and nowhere but into its own folder."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from barncount.common.errors import DatasetError

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)
_CLASHES = (FileExistsError, NotADirectoryError, IsADirectoryError)


@dataclass(frozen=True)
class ZipLimits:
    files: int = 200_000
    unpacked_bytes: int = 50 * 2**30


@contextmanager
def unpacked(dataset: Path) -> Iterator[Path]:
    """A zip as a folder of the same name, for a while. Anything else as it is."""
    if dataset.suffix.lower() != ".zip" or dataset.is_dir():
        yield dataset
        return
    with tempfile.TemporaryDirectory(prefix="barncount-") as scratch:
        unpack(dataset, Path(scratch, dataset.name), ZipLimits())
        yield Path(scratch, dataset.name)


def check_zip(archive: Path, limits: ZipLimits) -> None:
    """From its directory alone."""
    with archive.open("rb") as file:  # zipfile would first read any number of entries into memory.
        entries = sum(block.count(b"PK\1\2") for block in iter(lambda: file.read(2**22), b""))
    if entries > 4 * limits.files + 1000:
        raise DatasetError(f"the zip has more than the limit of {limits.files:,} files")
    with _opened(archive) as zipped:
        _checked(zipped, limits)


def pack(folder: Path, archive: Path) -> None:
    """The same files give the same bytes. Hidden ones are left out."""
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in sorted(folder.rglob("*")):
            inside = path.relative_to(folder)
            if path.is_file() and not any(part.startswith(".") for part in inside.parts):
                with (
                    path.open("rb") as source,
                    zipped.open(zipfile.ZipInfo(inside.as_posix()), "w") as file,
                ):
                    shutil.copyfileobj(source, file)


def unpack(archive: Path, folder: Path, limits: ZipLimits) -> None:
    try:
        with _opened(archive) as zipped:
            members = _checked(zipped, limits)
            folder.mkdir(parents=True, exist_ok=True)
            if sum(each.file_size for each in members.values()) > shutil.disk_usage(folder).free:
                raise DatasetError("there is not enough free disk space to unpack the zip")
            for parts, member in members.items():
                target = folder.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile stops at the stated size, and a link is written as a plain file.
                with zipped.open(member) as source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except _CLASHES as error:
        raise DatasetError("the zip has a file and a folder of one name") from error


@contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(archive) as zipped:
            yield zipped
    except _DAMAGE as error:
        raise DatasetError(f"not a zip, or a damaged or encrypted one: {error}") from error


def _checked(zipped: zipfile.ZipFile, limits: ZipLimits) -> dict[tuple[str, ...], zipfile.ZipInfo]:
    files = [member for member in zipped.infolist() if not member.filename.endswith(("/", "\\"))]
    if len(files) > limits.files:
        raise DatasetError(f"the zip has {len(files):,} files; the limit is {limits.files:,}")
    if (size := sum(member.file_size for member in files)) > limits.unpacked_bytes:
        raise DatasetError(
            f"the zip unpacks to {size:,} bytes; the limit is {limits.unpacked_bytes:,}"
        )
    members = {}
    for member in files:
        path = PureWindowsPath(member.filename)  # Windows' own zips part folders by backslashes.
        if path.anchor or ".." in path.parts or not path.parts:
            raise DatasetError(f"the zip's path '{member.filename}' leaves its folder")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without a bound on memory.
            raise DatasetError("the zip must use the usual Deflate compression, or none")
        if path.parts in members:
            raise DatasetError(f"the zip holds '{member.filename}' twice")
        members[path.parts] = member
    return members
