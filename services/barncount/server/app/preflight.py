"""Say what is wrong with the database, Redis or the object store, before anything depends on it."""

import uuid
from contextlib import closing

from barncount.common.background import describe
from barncount.common.errors import OutageError
from barncount.server.app.settings import Settings
from barncount.server.queue.connection import connect, outages
from barncount.server.store.database import Database
from barncount.server.store.objects import open_objects

_OLDEST_REDIS = 7


def open_database(settings: Settings) -> Database:
    database = Database(settings.need("database_url"))
    database.migrate()
    return database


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
        redis.set("barncount:preflight", 1, ex=1)  # A read-only replica would answer a ping.
        version = str(redis.info("server").get("redis_version", _OLDEST_REDIS))
    if int(version.partition(".")[0]) < _OLDEST_REDIS:
        raise OutageError(f"Redis is at {version}, and must be {_OLDEST_REDIS} or later")


def _objects(settings: Settings) -> None:
    objects, key = open_objects(settings.need("object_store")), f"preflight/{uuid.uuid4().hex}"
    objects.put(key, b"1")
    objects.get(key)
    objects.folders("preflight")
    objects.delete([key])


_CHECKS = {"database_url": _database, "redis_url": _redis, "object_store": _objects}
