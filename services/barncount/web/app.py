"""The app, the headers that every answer has, and the server."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from barncount.client import Client
from barncount.common.errors import SettingsError
from barncount.web.routes import ROUTES
from barncount.web.stalls import ImpatientProtocol
from barncount.web.visit import render

_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


def make_app(connect: Callable[[str], Client], fault: Callable[[], str] = str) -> Starlette:
    """`connect` makes a client for a key. `fault` says what is wrong with this machine."""

    async def health(_: Request) -> PlainTextResponse:
        return PlainTextResponse(text, 503) if (text := fault()) else PlainTextResponse("ok")

    app = Starlette(
        routes=[
            *ROUTES,
            Route("/health", health),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        exception_handlers={404: lambda *_: render("error", 404, message="there is no such page")},
    )
    app.state.connect = connect
    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The process has its own handlers.


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SettingsError(f"the web page can't listen on port {port}: {error.strerror}") from None


@asynccontextmanager
async def serving_web(
    app: Starlette, listener: socket.socket, key: Path | None, certificate: Path | None
) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        headers=[*_HEADERS.items()],
        ssl_keyfile=key,
        ssl_certfile=certificate,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        http=ImpatientProtocol,
        ws="none",
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
