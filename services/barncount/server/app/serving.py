"""Run some of the services in this process, until a signal ends them."""

import asyncio
import atexit
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from typing import Any

import cv2
from prometheus_client import start_http_server

from barncount.client.wire import address_of
from barncount.common.background import Loop
from barncount.common.errors import SettingsError
from barncount.domain.access import Grant
from barncount.server.app.assembly import SERVICES
from barncount.server.app.assembly.parts import Backends
from barncount.server.app.logs import start_logging
from barncount.server.app.preflight import faults, open_database, open_redis
from barncount.server.app.settings import Settings
from barncount.server.metrics import WAITING
from barncount.server.rpc.server import listening
from barncount.server.store import keys, sessions
from barncount.server.store.objects import open_objects

_CALL_THREADS = 16
_FINISH_SECONDS = 5
_log = logging.getLogger(__name__)


def run_until_signalled(main: Callable[[], Coroutine[Any, Any, None]], settings: Settings) -> None:
    start_logging(settings)
    cv2.setNumThreads(1)  # The cores already have a picture each.

    async def guarded() -> None:
        task, loop = asyncio.create_task(main()), asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_CALL_THREADS, "call"))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                loop.add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(guarded())
    atexit.register(_exit_without_teardown)


def _exit_without_teardown() -> None:
    """Threads may still be counting or decoding, and nothing needs their results.

    Python's teardown ends such a thread as it returns from C++ code, which aborts the process.
    """
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(0)


async def serve(settings: Settings, names: Collection[str]) -> None:
    async with running(settings, names) as port:
        for fault in await asyncio.to_thread(faults, settings, "redis_url", "object_store"):
            _log.error("%s", fault)  # It goes on, as they may come back.
        _log.info("serving %s on %s", ", ".join(names), address_of(settings.host, port))
        await asyncio.Future()


@asynccontextmanager
async def running(settings: Settings, names: Collection[str]) -> AsyncIterator[int]:
    """The block is given the port."""
    if unknown := set(names) - SERVICES.keys():
        raise SettingsError(f"no service is named {unknown.pop()}; use {', '.join(SERVICES)}")
    tls = settings.tls()
    redis, objects = (
        open_redis(settings),
        open_objects(settings.need("object_store")),
    )
    with closing(open_database(settings)) as database:
        backends = Backends(settings, database, objects, redis)
        parts = [assemble(backends) for name, assemble in SERVICES.items() if name in names]
        services = [service for part in parts for service in part.services]
        loops = [loop for part in parts for loop in part.loops]

        _serve_metrics(settings, loops)

        find_grant = partial(sessions.authenticate, database)
        try:
            address = address_of(settings.host, settings.port)
            async with listening(services, find_grant, address, tls) as port:
                gc.freeze()  # Or each full collection would stall every call, to walk the imports.
                for loop in loops:
                    loop.start()
                yield port
        finally:
            for loop in loops:
                loop.stop()
            deadline = time.monotonic() + _FINISH_SECONDS
            for loop in loops:
                loop.join(deadline - time.monotonic())
            for action in (action for part in parts for action in part.on_exit):
                action()


def _serve_metrics(settings: Settings, loops: list[Loop]) -> None:
    WAITING.set_function(lambda: sum(loop.is_held_up for loop in loops))
    if settings.metrics_port:
        try:
            start_http_server(settings.metrics_port, settings.host)
        except OSError as error:
            raise SettingsError(f"BARNCOUNT_METRICS_PORT: {error.strerror}") from error


def admin_key(settings: Settings, label: str, unless_valid: str = "") -> str:
    """A key that manages every farm, made straight in the database."""
    with closing(open_database(settings)) as database, database.write() as connection:
        admin = Grant("manage", None)
        if keys.find_grant(connection, unless_valid) == admin:
            return unless_valid
        return keys.create_key(connection, label, admin)[1]
