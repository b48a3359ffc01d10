"""The routes, the headers that every answer has, and the server."""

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
from barncount.common.limits import MAX_IMAGE_BYTES
from barncount.web import (
    audit,
    book,
    correct,
    house,
    improve,
    messages,
    overview,
    pen,
    people,
    photo,
    session,
    setup_routes,
)
from barncount.web.stalls import ImpatientProtocol
from barncount.web.visit import endpoint

_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_PAGES = {
    "/": overview.farms,
    "/farm": overview.farm,
    "/export": overview.export,
    "/pen": pen.pen,
    "/pen/improve": improve.page,
    "/pen/correct": correct.page,
    "/pen/correct/picture": correct.picture,
    "/picture": pen.picture,
    "/house": house.house,
    "/house/map": house.floor_map,
    "/house/export": house.export,
    "/measure": house.measuring,
    "/photo": photo.form,
    "/messages": messages.page,
    "/sign-in": session.form,
    "/sign-in/provider": session.go_to_provider,
    "/sign-in/done": session.back_from_provider,
    "/join": session.invitation,
    "/account": session.account,
    "/people": people.everyone,
    "/people/person": people.person,
    "/people/link": people.link,
    "/audit": audit.events,
}
_FORMS = {
    "/sign-in": session.sign_in,
    "/sign-out": session.sign_out,
    "/join": session.join,
    "/account/password": session.change_password,
    "/people/invite": people.invite,
    "/people/new-link": people.new_link,
    "/people/roles": people.save_roles,
    "/people/remove": people.remove,
    "/acknowledge": overview.acknowledge,
    "/accept-view": overview.accept_view,
    "/messages/add": messages.add,
    "/messages/change": messages.change,
    "/messages/test": messages.test,
    "/messages/delete": messages.delete,
    "/pen/improve/start": improve.start,
    "/pen/improve/cancel": improve.cancel,
    "/pen/improve/resume": improve.resume,
    "/pen/improve/promote": improve.promote,
    "/pen/improve/roll-back": improve.roll_back,
    "/pen/correct": correct.save,
    "/pen/correct/delete": correct.delete,
    "/measure": house.measure,
    "/measure/remove": house.forget,
}


def make_app(connect: Callable[[str], Client], fault: Callable[[], str] = str) -> Starlette:
    """`connect` makes a client for a key. `fault` says what is wrong with this machine."""

    async def health(_: Request) -> PlainTextResponse:
        return PlainTextResponse(text, 503) if (text := fault()) else PlainTextResponse("ok")

    app = Starlette(
        routes=[
            *(Route(path, endpoint(view)) for path, view in _PAGES.items()),
            *(Route(path, endpoint(view), methods=["POST"]) for path, view in _FORMS.items()),
            Route("/photo", endpoint(photo.count, MAX_IMAGE_BYTES), methods=["POST"]),
            *book.ROUTES,
            *setup_routes.ROUTES,
            Route("/health", health),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ]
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
