"""Streams that several services need: files in pieces, and a task until it ends."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from barncount.client.wire import is_over
from barncount.common.errors import ServiceError
from barncount.common.limits import CHUNK_BYTES

_POLL_SECONDS = 0.5


class Piece(Protocol):
    chunk: bytes


class Stateful(Protocol):
    state: Any


Item = TypeVar("Item")
Task = TypeVar("Task", bound=Stateful)


async def off_the_loop(items: Iterable[Item]) -> AsyncIterator[Item]:
    """Take each item on a thread."""
    iterator = iter(items)
    while (item := await asyncio.to_thread(lambda: next(iterator, None))) is not None:
        yield item


def pieces_of(content: bytes) -> Iterable[bytes]:
    return (content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES))


async def first_of(requests: AsyncIterator[Item]) -> Item:
    async for request in requests:
        return request
    raise ServiceError("INVALID_ARGUMENT", "the stream is empty")


@asynccontextmanager
async def spooled(first: Piece, rest: AsyncIterator[Piece], limit: int) -> AsyncIterator[Path]:
    """The block is given a file of the pieces."""
    with tempfile.NamedTemporaryFile(prefix="barncount-") as file:
        piece: Piece | None = first
        while piece is not None:
            if file.tell() + len(piece.chunk) > limit:
                raise ServiceError(
                    "INVALID_ARGUMENT", f"the file is over the limit of {limit:,} bytes"
                )
            await asyncio.to_thread(file.write, piece.chunk)
            piece = await anext(rest, None)
        file.flush()
        yield Path(file.name)


async def until_over(read: Callable[[], Task]) -> AsyncIterator[Task]:
    last = None
    while True:
        task = await asyncio.to_thread(read)
        if task != last:
            yield task
        if is_over(task.state):
            return
        last = task
        await asyncio.sleep(_POLL_SECONDS)
