"""Count one camera's pictures at the scale that an earlier one found, which spares a search."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from barncount.inference.result import Result

Count = Callable[[int | None], Result]

_SEARCH_EVERY = 60
_LAG = 16  # So that no thread has to wait for a search, but for the first.


class ScaleMemory:
    """Whose scale a picture gets depends only on its place in the order, and never on timing."""

    def __init__(self) -> None:
        self._pictures = 0
        self._latest: Future[int | None] = Future()
        self._in_use = self._latest

    def job(self, count: Count) -> Callable[[], Result]:
        """For the camera's next picture. Jobs must be started in the order that they are made."""
        place = self._pictures % _SEARCH_EVERY
        if place == 0 and self._pictures:
            self._latest = Future()
        elif place == _LAG:
            self._in_use = self._latest
        self._pictures += 1
        if place == 0:
            return partial(_search, count, self._latest)
        scale = self._in_use
        return lambda: count(scale.result())


def _search(count: Count, found: Future[int | None]) -> Result:
    result = None
    try:
        result = count(None)
        return result
    finally:  # Other threads wait for it.
        found.set_result(result.scale if result else None)
