"""Work on all cores, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def map_ahead(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int
) -> Iterator[tuple[Item, Outcome]]:
    """Unlike `Executor.map`, it reads only a few items ahead of its consumer."""
    pending: deque[tuple[Item, Future[Outcome]]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            while pending and (len(pending) > 2 * threads or pending[0][1].done()):
                oldest, future = pending.popleft()
                yield oldest, future.result()
        for item, future in pending:
            yield item, future.result()
    finally:
        pool.shutdown(cancel_futures=True)
