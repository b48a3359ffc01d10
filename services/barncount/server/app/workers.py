"""`barncount worker`: a Celery worker that takes one task at a time, and never forks."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import closing

from celery import signals

from barncount.common.background import describe
from barncount.common.errors import OutageError
from barncount.server.app.logs import start_logging
from barncount.server.app.preflight import open_database, open_redis
from barncount.server.app.settings import Settings
from barncount.server.queue.celery_app import Kind, make_app, queue_name
from barncount.server.queue.connection import connect
from barncount.server.services.recounts.task import Recounter
from barncount.server.services.training.task import TrainingTask
from barncount.server.store.database import Database
from barncount.server.store.objects import open_objects

_log = logging.getLogger(__name__)


def work(kind: Kind, settings: Settings) -> None:
    start_logging(settings)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Which leaves ours as it is.
    open_redis(settings).close()
    with closing(open_database(settings)) as database:
        run = (_recounts if kind == "recounts" else _training)(settings, database)

        def task(row_id: int) -> None:
            try:
                run(row_id)
            except OutageError as error:  # Its lease runs out, and it comes again.
                _log.warning("a task waits: %s", describe(error))

        app, name = make_app(settings.need("redis_url")), queue_name(kind)
        app.task(name=name)(task)
        _log.info("working on %s", kind)
        app.Worker(
            hostname=f"{kind}-{os.getpid()}@{socket.gethostname()}",
            queues=[name],
            pool_cls="solo",
            concurrency=1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()


def _recounts(settings: Settings, database: Database) -> Callable[[int], None]:
    return Recounter(
        database,
        open_objects(settings.need("object_store")),
        connect(settings.need("redis_url")),
        {"pig": settings.address_of("pigs"), "chicken": settings.address_of("chickens")},
        2 * settings.threads,
        settings.lease_seconds,
    ).run


def _training(settings: Settings, database: Database) -> Callable[[int], None]:
    environment = settings.job_environment()
    environment["BARNCOUNT_CA_FILE"] = os.environ.get("BARNCOUNT_CA_FILE", "")
    task = TrainingTask(database, environment, settings.lease_seconds)
    signals.worker_shutting_down.connect(lambda **_: task.stop(), weak=False)
    return task.run
