"""The Celery workers of `barncount up`. Each starts when there is first work for it."""

import asyncio
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from typing import get_args

from barncount.common.background import Loop
from barncount.server.app.settings import Settings
from barncount.server.app.tether import tethered
from barncount.server.queue.celery_app import Kind, TaskQueue
from barncount.server.queue.connection import connect

_STOP_SECONDS = 10


@asynccontextmanager
async def own_workers(
    settings: Settings, client_variables: Mapping[str, str]
) -> AsyncIterator[None]:
    stores = ("database_url", "object_store", "redis_url")
    own = {f"BARNCOUNT_{name.upper()}": settings.need(name) for name in stores}
    environment, url = {**os.environ, **own, **client_variables}, settings.need("redis_url")
    workers: dict[Kind, subprocess.Popen[bytes]] = {}

    def start_as_needed() -> None:
        for kind in get_args(Kind):
            is_running = kind in workers and workers[kind].poll() is None
            if not is_running and TaskQueue(redis, url, kind).waiting():
                command = [sys.executable, "-m", "barncount", "worker", kind]
                workers[kind] = tethered(command, env=environment)

    with closing(connect(url)) as redis:
        keeper = Loop("worker keeper", start_as_needed, rest=1)
        keeper.start()
        try:
            yield
        finally:
            keeper.stop()
            keeper.join(_STOP_SECONDS)
            for worker in workers.values():
                with suppress(subprocess.TimeoutExpired):
                    # On a thread, as a worker needs the services to finish its chunk.
                    await asyncio.to_thread(worker.communicate, timeout=_STOP_SECONDS)
                worker.kill()
