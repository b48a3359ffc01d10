"""`barncount up`: every service in one process, with all that it stores in one folder."""

import asyncio
import base64
import fcntl
import logging
import secrets
import shlex
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import URL

from barncount.client import Client
from barncount.client.wire import address_of
from barncount.common.background import Loop
from barncount.common.errors import SettingsError
from barncount.server.app.assembly import SERVICES
from barncount.server.app.own_redis import own_redis
from barncount.server.app.own_workers import own_workers
from barncount.server.app.serving import admin_key, running
from barncount.server.app.settings import Settings
from barncount.server.app.website import web_listener, website
from barncount.server.store import disk
from barncount.server.store.objects import write_whole

CLIENT_ENV = "client.env"
_KEY = "BARNCOUNT_API_KEY"
_log = logging.getLogger(__name__)


async def up(folder: Path, settings: Settings) -> None:
    async with on_this_machine(folder, settings) as (address, _, web):
        _log.info("the web page is at %s", web)
        source = shlex.quote(str(folder.absolute() / CLIENT_ENV))
        _log.info("ready on %s. For the client commands: set -a; . %s; set +a", address, source)
        await asyncio.Future()


@asynccontextmanager
async def on_this_machine(folder: Path, settings: Settings) -> AsyncIterator[tuple[str, str, str]]:
    """The block is given the address, a key for every farm and the page's url. Settings stand."""
    settings.tls()
    folder = folder.absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        disk.keep_reserve(folder)
        stack.enter_context(_locked(folder))
        stack.enter_context(_watching_the_disk(folder))
        listener, web = web_listener(settings, any_port=True)
        stack.enter_context(listener)
        own = {
            # Listening on every address, it can't know by which one people reach it.
            "web_url": settings.web_url or (web if settings.own_host == settings.host else None),
            "database_url": settings.database_url or _sqlite(folder / "barncount.db"),
            "object_store": settings.object_store or str(folder / "objects"),
            "encryption_key": settings.encryption_key or _encryption_key(folder / "encryption.key"),
            "redis_url": settings.redis_url or SecretStr(stack.enter_context(own_redis(folder))),
        }
        settings = settings.model_copy(update=own)
        async with running(settings, SERVICES) as port:
            key = admin_key(settings, CLIENT_ENV, unless_valid=_last_key(folder / CLIENT_ENV))
            address = address_of(settings.own_host, port)
            variables = {"BARNCOUNT_ADDRESS": address}
            if settings.tls_certificate:
                variables["BARNCOUNT_CA_FILE"] = str(settings.tls_certificate.absolute())
            elif settings.plaintext:
                variables["BARNCOUNT_PLAINTEXT"] = "true"
            trust = settings.tls_certificate
            connect = partial(Client, address, ca_file=trust, plaintext=not trust)
            async with (
                website(settings, listener, connect, partial(_disk_fault, folder)),
                own_workers(settings, variables),
            ):
                shown = variables | {_KEY: key, "BARNCOUNT_WEB": web}
                lines = "".join(f"{name}={shlex.quote(value)}\n" for name, value in shown.items())
                write_whole(folder / CLIENT_ENV, lines.encode())
                yield address, key, web


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingsError(f"barncount is already running on {folder}") from None
        yield


@contextmanager
def _watching_the_disk(folder: Path) -> Iterator[None]:
    last = ""

    def look() -> None:
        nonlocal last
        disk.keep_reserve(folder)
        if (fault := _disk_fault(folder)) != last:
            _log.warning("%s", fault or "the disk has room again")
        last = fault

    watcher = Loop("disk", look, rest=1)
    watcher.start()
    try:
        yield
    finally:
        watcher.stop()
        watcher.join(1)


def _disk_fault(folder: Path) -> str:
    advice = "Frames are refused until you free some space, or lower BARNCOUNT_PICTURE_DAYS."
    return f"{disk.NEARLY_FULL}. {advice}" if disk.is_nearly_full(folder) else ""


def _sqlite(path: Path) -> SecretStr:
    path.touch(mode=0o600)  # The folder may be one that others can read.
    return SecretStr(URL.create("sqlite", database=str(path)).render_as_string())


def _encryption_key(path: Path) -> SecretStr:
    if not path.exists():
        write_whole(path, base64.urlsafe_b64encode(secrets.token_bytes(32)))
    return SecretStr(path.read_text("ascii"))


def _last_key(path: Path) -> str:
    text = path.read_text("utf-8") if path.exists() else ""
    return text.partition(f"{_KEY}=")[2].partition("\n")[0]
