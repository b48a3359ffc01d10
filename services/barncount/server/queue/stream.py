"""One species' stream of batches, read by one group. An entry is deleted only with its ack."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from redis import Redis, ResponseError

from barncount.server.queue.connection import outages

_GROUP = "counters"
_FORGET_AFTER_MS = 3_600_000


class Entry(NamedTuple):
    id: str
    frame_ids: list[int]


class WorkStream:
    def __init__(self, redis: Redis, species: str) -> None:
        self._redis: Any = redis  # Its annotations are unions of the sync and async replies.
        self._key = f"barncount:frames:{species}"

    def waiting(self) -> int | None:
        """The entries that no consumer has taken, or None where the stream must be created."""
        with outages():
            asked = self._redis.pipeline().xlen(self._key).xpending(self._key, _GROUP)
            length, pending = asked.execute(raise_on_error=False)
        return None if isinstance(pending, Exception) else int(length - pending["pending"])

    def create(self) -> None:
        with outages():
            asked = self._redis.pipeline().xgroup_create(self._key, _GROUP, "0", mkstream=True)
            (reply,) = asked.execute(raise_on_error=False)
            if isinstance(reply, Exception) and "BUSYGROUP" not in str(reply):
                raise reply

    def add(self, frame_ids: Sequence[int]) -> None:
        with outages():
            self._redis.xadd(self._key, {"frame": " ".join(map(str, frame_ids))})

    def take(self, consumer: str, wait_ms: int) -> Entry | None:
        with outages(), _empty_until_created():
            reply = self._redis.xreadgroup(_GROUP, consumer, {self._key: ">"}, 1, wait_ms)
            return _entry(reply[0][1]) if reply else None
        return None

    def reclaim(self, consumer: str, idle_seconds: float) -> Entry | None:
        """Take over what a dead consumer left unacknowledged."""
        with outages(), _empty_until_created():
            for other in self._redis.xinfo_consumers(self._key, _GROUP):
                if not other["pending"] and other["idle"] > _FORGET_AFTER_MS:
                    self._redis.xgroup_delconsumer(self._key, _GROUP, other["name"])
            idle_ms = int(idle_seconds * 1000)
            return _entry(self._redis.xautoclaim(self._key, _GROUP, consumer, idle_ms, count=1)[1])
        return None

    def acknowledge(self, entry: Entry) -> None:
        with outages():
            self._redis.pipeline().xack(self._key, _GROUP, entry.id).xdel(
                self._key, entry.id
            ).execute()


@contextmanager
def _empty_until_created() -> Iterator[None]:
    """The dispatcher creates the stream, at the start and after Redis is wiped."""
    try:
        yield
    except ResponseError as error:
        if not any(sign in str(error) for sign in ("NOGROUP", "UNBLOCKED", "no such key")):
            raise
        time.sleep(0.1)


def _entry(reply: Sequence[tuple[str, dict[str, str]]]) -> Entry | None:
    found = (Entry(key, [*map(int, fields["frame"].split())]) for key, fields in reply if fields)
    return next(found, None)
