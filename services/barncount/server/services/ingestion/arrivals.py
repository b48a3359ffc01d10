"""Which frames share the next commit: all the live ones, and late ones where there is room."""

import math
import time
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")
_GROUP, _GROUP_AMONG_LIVE = 128, 6
_LIVE_ARE_GONE_SECONDS = 1
# A commit is half the cost of a single frame, so it pays to wait for others to share it.
_GATHER_SECONDS = 0.05


class Arrivals(Generic[Item]):
    """For one reader, who stores each group before asking for the next."""

    def __init__(self) -> None:
        self._live, self._late = deque[Item](), deque[Item]()
        self._last_live = self._gather_until = -math.inf

    def put(self, item: Item, late: bool) -> None:
        (self._late if late else self._live).append(item)

    def next_group(self) -> list[Item]:
        """Empty only where nothing waits."""
        time.sleep(max(0, self._gather_until - time.monotonic()))
        moment, group = time.monotonic(), _take(self._live, _GROUP)
        if group:
            self._last_live = moment
        if moment - self._last_live > _LIVE_ARE_GONE_SECONDS:
            return _take(self._late, _GROUP)
        # Always one, or live frames that never pause would shut the late ones out.
        group += _take(self._late, max(1, _GROUP_AMONG_LIVE - len(group)))
        if len(group) > 1:  # With one sender that awaits each answer, waiting would gain nothing.
            self._gather_until = moment + _GATHER_SECONDS
        return group


def _take(waiting: deque[Item], limit: int) -> list[Item]:
    return [waiting.popleft() for _ in range(min(limit, len(waiting)))]
