"""Files in a folder or on S3. Once `put` returns, the object survives a power cut."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from barncount.common.errors import OutageError, SettingsError
from barncount.common.limits import CHUNK_BYTES
from barncount.server.store import disk

_MARKER = "barncount.txt"


class Objects(Protocol):
    def put(self, key: str, content: bytes) -> None: ...

    def put_new(self, key: str, content: bytes) -> None:
        """Cheaper, for a key that only ever has this content and is not read until this returns."""

    def get(self, key: str) -> bytes | None: ...

    def put_file(self, key: str, path: Path) -> None:
        """For what may not fit in memory."""

    def stream(self, key: str) -> Iterator[bytes]:
        """Its pieces, and none where it is missing."""

    def delete(self, keys: Sequence[str]) -> None: ...

    def folders(self, parent: str) -> list[str]:
        """The names of the folders directly in `parent`."""

    def delete_folder(self, folder: str) -> None: ...

    def require_room(self) -> None:
        """Call it before storing what a user sends."""


def open_objects(location: str) -> Objects:
    if "://" not in location:
        return Folder(Path(location))
    if not location.startswith("s3://"):
        raise SettingsError("the object store must be a folder or s3://BUCKET/PREFIX")
    return Bucket(location)


def mark(objects: Objects) -> None:
    objects.put(_MARKER, b"barncount keeps its pictures here.\n")


def require_marked(objects: Objects) -> None:
    """Tells a missing picture from a missing mount or the wrong bucket."""
    if objects.get(_MARKER) is None:
        raise OutageError("the object store is not the one that ingestion writes to")


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()

    def put(self, key: str, content: bytes) -> None:
        with _outages():
            write_whole(self._root / key, content)

    def put_new(self, key: str, content: bytes) -> None:
        folder, _, _ = (path := f"{self._root}/{key}").rpartition("/")
        with _outages():
            if not os.path.isdir(folder):
                _make_folder(Path(folder))
            # Not emptied first, as another replica may have just stored and acknowledged it.
            descriptor, rest = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), memoryview(content)
            try:
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
            _sync(folder)

    def get(self, key: str) -> bytes | None:
        with _outages():
            try:
                with open(f"{self._root}/{key}", "rb", buffering=0) as file:
                    return file.read()
            except FileNotFoundError:
                return None

    def put_file(self, key: str, path: Path) -> None:
        with _outages(), path.open("rb") as file:
            write_whole(self._root / key, file)

    def stream(self, key: str) -> Iterator[bytes]:
        with _outages(), suppress(FileNotFoundError), (self._root / key).open("rb") as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    def delete(self, keys: Sequence[str]) -> None:
        with _outages():
            for key in keys:
                (self._root / key).unlink(missing_ok=True)

    def folders(self, parent: str) -> list[str]:
        with _outages():
            return [path.name for path in (self._root / parent).glob("*/")]

    def delete_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)

    def require_room(self) -> None:
        disk.require_room(self._root)


class Bucket:
    """Its endpoint and credentials come from the usual AWS_* variables."""

    def __init__(self, url: str) -> None:
        try:
            self._store = S3Store.from_url(
                url, retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
            )
        except (BaseError, ValueError) as error:
            raise SettingsError(f"the object store can't be used: {error}") from error

    def put(self, key: str, content: bytes) -> None:
        with _outages():
            obstore.put(self._store, key, content, use_multipart=False)

    put_new = put

    def get(self, key: str) -> bytes | None:
        with _outages():
            try:
                return bytes(obstore.get(self._store, key).bytes())
            except FileNotFoundError:
                return None

    def put_file(self, key: str, path: Path) -> None:
        with _outages():
            obstore.put(self._store, key, path, max_concurrency=2)

    def stream(self, key: str) -> Iterator[bytes]:
        # By ranges, since one request would time out on a slow reader.
        with _outages(), suppress(FileNotFoundError):
            size = obstore.head(self._store, key)["size"]
            for start in range(0, size, CHUNK_BYTES):
                end = min(size, start + CHUNK_BYTES)
                yield bytes(obstore.get_range(self._store, key, start=start, end=end))

    def delete(self, keys: Sequence[str]) -> None:
        with _outages():
            obstore.delete(self._store, keys)

    def folders(self, parent: str) -> list[str]:
        with _outages():
            listing = obstore.list_with_delimiter(self._store, parent)
        return [prefix.rpartition("/")[2] for prefix in listing["common_prefixes"]]

    def delete_folder(self, folder: str) -> None:
        with _outages():
            for page in obstore.list(self._store, folder, chunk_size=1000):
                self.delete([found["path"] for found in page])

    def require_room(self) -> None:
        """A bucket has no end."""


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (OSError, BaseError) as error:
        raise OutageError("the object store is unavailable") from error


def write_whole(path: Path, content: bytes | BinaryIO) -> None:
    """The file appears whole or not at all, is on disk, and only its owner can read it."""
    _make_folder(path.parent)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        try:
            shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
            file.flush()
            os.fsync(file.fileno())
            os.replace(file.name, path)
        except OSError:  # Retries on a full disk must not litter it.
            os.unlink(file.name)
            raise
    _sync(path.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path | str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
