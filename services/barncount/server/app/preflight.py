"""Say what is wrong with the database, Redis or the object store, before anything depends on it."""

import uuid
from contextlib import closing, suppress

from redis import Redis, RedisError
from redis.exceptions import ClusterCrossSlotError, ClusterDownError, MovedError

from barncount.common.background import describe
from barncount.common.errors import OutageError, SettingsError
from barncount.server.app.settings import Settings
from barncount.server.queue.connection import connect, outages
from barncount.server.store.database import Database
from barncount.server.store.objects import open_objects

_OLDEST_REDIS = 7


def open_database(settings: Settings) -> Database:
    database = Database(settings.need("database_url"), settings.database_connections)
    database.migrate()
    return database


def open_redis(settings: Settings) -> Redis:
    """Refuses one that can never serve. One that is down may come back, so it passes."""
    redis = connect(settings.need("redis_url"))
    with suppress(RedisError):
        if fault := _unfit(redis):
            raise SettingsError(f"BARNCOUNT_REDIS_URL: {fault}")
    return redis


def faults(settings: Settings, *checks: str) -> list[str]:
    """Each names its setting and the server's own words."""
    found = []
    for name in checks or _CHECKS:
        try:
            _CHECKS[name](settings)
        except OutageError as error:
            found.append(f"BARNCOUNT_{name.upper()}: {describe(error)}")
    return found


def _database(settings: Settings) -> None:
    open_database(settings).close()


def _redis(settings: Settings) -> None:
    with closing(connect(settings.need("redis_url"))) as redis, outages():
        if fault := _unfit(redis):
            raise OutageError(fault)
        redis.set("barncount:preflight", 1, ex=1)  # A read-only replica would answer a ping.


def _unfit(redis: Redis) -> str | None:
    try:
        # Celery names several keys at once. A cluster refuses that, even one behind a proxy.
        redis.exists("barncount:a", "barncount:b")
    except (ClusterCrossSlotError, ClusterDownError, MovedError):
        return "Redis is in cluster mode, which Celery can't use; give it a Redis with one primary"
    version = str(redis.info("server").get("redis_version", _OLDEST_REDIS))
    if int(version.partition(".")[0]) < _OLDEST_REDIS:
        return f"Redis is at {version}, and must be {_OLDEST_REDIS} or later"
    return None


def _objects(settings: Settings) -> None:
    objects, key = open_objects(settings.need("object_store")), f"preflight/{uuid.uuid4().hex}"
    objects.put(key, b"1")
    objects.get(key)
    objects.folders("preflight")
    objects.delete([key])


_CHECKS = {"database_url": _database, "redis_url": _redis, "object_store": _objects}
