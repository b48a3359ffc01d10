"""The web page, beside the services of `barncount up` or as a service of its own."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from socket import socket

from barncount.client import Client
from barncount.client.wire import address_of
from barncount.common.errors import SettingsError
from barncount.server.app.settings import Settings
from barncount.web.app import listen, make_app, serving_web

_USUAL_PORT = 8050
_log = logging.getLogger(__name__)


def web_listener(settings: Settings, any_port: bool = False) -> tuple[socket, str]:
    """With the page's url. With `any_port`, another port does where the usual one is taken."""
    scheme = "https" if settings.tls() else "http"
    try:
        listener = listen(
            settings.host, _USUAL_PORT if settings.web_port is None else settings.web_port
        )
    except SettingsError:
        if settings.web_port is not None or not any_port:
            raise
        listener = listen(settings.host, 0)
    return listener, f"{scheme}://{address_of(settings.own_host, listener.getsockname()[1])}"


def website(
    settings: Settings,
    listener: socket,
    connect: Callable[[str], Client],
    fault: Callable[[], str] = str,
) -> AbstractAsyncContextManager[None]:
    app = make_app(connect, fault)
    return serving_web(app, listener, settings.tls_key, settings.tls_certificate)


async def serve_website(settings: Settings) -> None:
    address = settings.need("address")
    listener, url = web_listener(settings)
    async with website(settings, listener, lambda key: Client(address, key)):
        _log.info("serving the web page on %s", url)
        await asyncio.Future()
