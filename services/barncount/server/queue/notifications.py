"""Hints that something happened. They may be lost, so every listener also polls the database."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from redis import Redis, RedisError

from barncount.common.background import Loop
from barncount.server.queue.connection import outages

PENS_CHANGED = "barncount:pens"
CHUNK_DONE = "barncount:chunk-done"


def frames_arrived(species: str) -> str:
    return f"barncount:arrived:{species}"


def announce(redis: Redis, channel: str, ids: Iterable[int] = ()) -> None:
    with suppress(RedisError):
        redis.publish(channel, " ".join(map(str, ids)))


def listener(redis: Redis, channel: str, hear: Callable[[set[int]], None]) -> Loop:
    subscription: Any = redis.pubsub(ignore_subscribe_messages=True)

    def step() -> bool:
        with outages():
            if not subscription.subscribed:
                subscription.subscribe(channel)
            if message := subscription.get_message(timeout=0.5):
                hear(set(map(int, message["data"].split())))
        return True

    return Loop(f"listening to {channel}", step, rest=0)
