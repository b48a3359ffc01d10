"""A Redis client that gives up quickly, so that its callers decide how to wait."""

from collections.abc import Iterator
from contextlib import contextmanager

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from barncount.common.errors import OutageError, SettingsError


def connect(url: str) -> Redis:
    try:
        return Redis.from_url(
            url,
            protocol=2,
            decode_responses=True,
            socket_timeout=5,
            socket_connect_timeout=2,
            retry=Retry(NoBackoff(), 1),
        )
    except ValueError:
        raise SettingsError("the Redis URL must be redis://... or rediss://...") from None


@contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except RedisError as error:
        raise OutageError("Redis is unavailable") from error
