"""The Redis of `barncount up`: on loopback, behind a password, and gone when its parent is."""

import logging
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from redis import RedisError

from barncount.common.background import Loop
from barncount.common.errors import SettingsError
from barncount.server.app.tether import tethered
from barncount.server.queue.connection import connect
from barncount.server.store.objects import write_whole

_START_SECONDS = 20
_log = logging.getLogger(__name__)


@contextmanager
def own_redis(folder: Path) -> Iterator[str]:
    """The block is given its URL. It is started again if it dies."""
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is None:
        raise SettingsError("install redis-server, or set BARNCOUNT_REDIS_URL")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    password = secrets.token_hex(24)
    # In a file, as anyone on the machine can read a command line.
    config = f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n'
    write_whole(folder / "redis.conf", config.encode())

    def start() -> subprocess.Popen[bytes]:
        with (folder / "redis.log").open("wb") as log:
            return tethered([program, "./redis.conf"], cwd=folder, stdout=log, stderr=log)

    server = start()

    def revive() -> None:
        nonlocal server
        if server.poll() is not None:
            _log.warning("Redis ended, and is started again")
            server.communicate()
            server = start()

    keeper = Loop("Redis keeper", revive, rest=1)
    url = f"redis://:{password}@127.0.0.1:{port}"
    try:
        _await_ready(server, url, folder / "redis.log")
        keeper.start()
        yield url
    finally:
        keeper.stop()
        keeper.join(_START_SECONDS)
        server.communicate()


def _await_ready(server: subprocess.Popen[bytes], url: str, log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(RedisError), connect(url) as redis:
            redis.ping()
            return
        time.sleep(0.05)
    raise SettingsError(f"Redis didn't start; see {log}")
