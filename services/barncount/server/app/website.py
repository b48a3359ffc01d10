"""The web page, beside the services of `barncount up` or as a service of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from barncount.client import Client
from barncount.client.wire import address_of
from barncount.common.errors import SettingsError
from barncount.server.app.settings import Settings
from barncount.web.app import listen, make_app, serving_web

_USUAL_PORT = 8050
_log = logging.getLogger(__name__)


@asynccontextmanager
async def website(
    settings: Settings,
    connect: Callable[[str], Client],
    any_port: bool = False,
    fault: Callable[[], str] = str,
) -> AsyncIterator[str]:
    """The block is given its url. With `any_port`, another does where the usual one is taken."""
    is_secure = bool(settings.tls())
    try:
        listener = listen(
            settings.host, _USUAL_PORT if settings.web_port is None else settings.web_port
        )
    except SettingsError:
        if settings.web_port is not None or not any_port:
            raise
        listener = listen(settings.host, 0)
    async with serving_web(
        make_app(connect, fault), listener, settings.tls_key, settings.tls_certificate
    ):
        yield f"http{'s' * is_secure}://{address_of(settings.own_host, listener.getsockname()[1])}"


async def serve_website(settings: Settings) -> None:
    address = settings.need("address")
    async with website(settings, lambda key: Client(address, key)) as url:
        _log.info("serving the web page on %s", url)
        await asyncio.Future()
