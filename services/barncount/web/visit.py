"""One request: who is asking, what they sent, and the ways to answer."""

import re
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from datetime import datetime
from functools import cached_property
from typing import Any, TypeAlias
from urllib.parse import parse_qsl, quote, urlencode
from zoneinfo import ZoneInfo

from google.protobuf.timestamp_pb2 import Timestamp
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from barncount.client import Client
from barncount.client.people import roles_by_farm
from barncount.client.sessions import NO_KEY
from barncount.common import fields, plurals
from barncount.common.errors import BarncountError, ServiceError
from barncount.common.text import age_of
from barncount.domain.access import ALL_FARMS, SESSION_PREFIX, Role, Roles, farms_with
from barncount.domain.names import clean_name, farm_name
from barncount.domain.times import parse_time
from barncount.v1.farms_pb2 import Farm
from barncount.v1.people_pb2 import SIGN_IN_METHOD_KEY
from barncount.v1.sessions_pb2 import GetCallerResponse

MAX_FORM_BYTES = 2**20
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_STATUSES = {
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 503,
    "INTERNAL": 500,
}


def link(path: str, **query: object) -> str:
    """Names go in the query, where `..` and `?` are only text."""
    return f"{path}?{urlencode(query)}" if query else path


def _clock(stamp: Timestamp, zone: ZoneInfo, form: str = "%Y-%m-%d %H:%M") -> str:
    return stamp.ToDatetime(zone).strftime(form)


_TEMPLATES = Environment(
    loader=PackageLoader("barncount.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["link"] = link
_TEMPLATES.filters |= {
    "age": age_of,
    "clock": _clock,
    "farm_of": fields.farm_of,
    "last": fields.last_part,
    "noun_for": plurals.noun_for,
    "number_of": plurals.number_of,
    "optional": fields.optional,
    "word": fields.enum_word,
}


class Visit(ExitStack):
    def __init__(self, request: Request, body: bytes) -> None:
        super().__init__()
        self.request, self.body, self.query = request, body, request.query_params
        # A browser keeps a host's cookies for all of its ports together.
        self.cookie = f"barncount-{request.url.port or 443}"

    @cached_property
    def form(self) -> dict[str, str]:
        return {
            name: value.strip() for name, value in parse_qsl(self.body.decode(errors="replace"))
        }

    def connect(self, key: str) -> Client:
        if not (key and key.isascii() and key.isprintable()):
            raise ServiceError("UNAUTHENTICATED", "the key is unknown or revoked")
        client: Client = self.enter_context(self.request.app.state.connect(key))
        return client

    @cached_property
    def client(self) -> Client:
        token = self.request.cookies.get(self.cookie, "")
        return self.connect(token if token.startswith(SESSION_PREFIX) else "")

    @cached_property
    def anonymous(self) -> Client:
        return self.connect(NO_KEY)

    @cached_property
    def farm(self) -> Farm:
        return self.client.get_farm(farm_name(clean_name(self.query.get("farm", ""), "farm")))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.farm.time_zone)

    def child(self, kind: str) -> str:
        """The resource that the query names."""
        return f"{self.farm.name}/{kind}s/{clean_name(self.query.get(kind, ''), kind)}"

    def moment(self, name: str) -> datetime | None:
        return parse_time(text, self.zone) if (text := self.query.get(name)) else None

    @cached_property
    def me(self) -> GetCallerResponse:
        return self.client.sessions.caller()

    @cached_property
    def roles(self) -> Roles:
        return roles_by_farm(self.me.roles)

    def may(self, role: Role, farm: str | None = None) -> bool:
        """Whether the visitor has the role on a farm such as `farms/north`, or else on any."""
        farms = farms_with(self.roles, role)
        return farms is None or (bool(farms) if farm is None else farm in farms)

    @property
    def may_add_farms(self) -> bool:
        """A key may be for a farm that doesn't exist yet. A person's role can't be."""
        return self.may("manage", None if self.me.method == SIGN_IN_METHOD_KEY else ALL_FARMS)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        """A template's `may_keep` and `may_manage` are for the page's farm, or else for any."""
        farm = self.farm.name if "farm" in self.query else None
        values |= {
            "path": self.request.url.path,
            "me": self.me,
            "may": self.may,
            "may_add_farms": self.may_add_farms,
            "may_keep": self.may("keep", farm),
            "may_manage": self.may("manage", farm),
        }
        if "farm" in self.query:
            values |= {
                "farm": self.farm,
                "farm_id": fields.last_part(self.farm.name),
                "zone": self.zone,
            }
        return render(template, status, **values)

    def go_to(self, path: str, **query: object) -> Response:
        return RedirectResponse(link(path, **query), 303)


View: TypeAlias = Callable[[Visit], Response]


def render(template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status)


def download(content: bytes, name: str) -> Response:
    """A spreadsheet, as CSV or XLSX."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    kind = _XLSX if name.endswith(".xlsx") else "text/csv"
    return Response(content, media_type=kind, headers={"content-disposition": disposition})


def endpoint(
    view: View, max_bytes: int = MAX_FORM_BYTES
) -> Callable[[Request], Awaitable[Response]]:
    def answer(visit: Visit) -> Response:
        with visit:
            return view(visit)

    async def handle(request: Request) -> Response:
        try:
            if request.method == "POST" and not _is_from_our_page(request):
                raise ServiceError("PERMISSION_DENIED", "the form was sent from another site")
            if max_bytes > MAX_FORM_BYTES:  # Check the session before a large body is read.
                await run_in_threadpool(_require_a_session, Visit(request, b""))
            return await run_in_threadpool(answer, Visit(request, await _body(request, max_bytes)))
        except ClientDisconnect:
            return Response(status_code=400)
        except BarncountError as error:
            code = error.code if isinstance(error, ServiceError) else "INVALID_ARGUMENT"
            if code == "UNAUTHENTICATED":
                return _to_sign_in(request)
            status = _STATUSES.get(code, 400)
            text = (
                "barncount can't be reached just now; try again soon"
                if status == 503
                else str(error)
            )
            return render("error", status, message=text)

    return handle


def _require_a_session(visit: Visit) -> None:
    with visit:
        visit.client.sessions.caller()


def _to_sign_in(request: Request) -> Response:
    """Afterwards, the visitor comes back to the page that they asked for, or sent a form from."""
    if request.method == "POST":
        page = re.sub("^https?://[^/]*", "", request.headers.get("referer", "/"))
        return RedirectResponse(link("/sign-in", next=page, unsaved=1), 303)
    page = f"{request.url.path}?{request.url.query}".removesuffix("?")
    return RedirectResponse("/sign-in" if page == "/" else link("/sign-in", next=page), 303)


def _is_from_our_page(request: Request) -> bool:
    """SameSite cookies alone would trust a sibling domain, or another port."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    return request.headers.get("origin", "").partition("://")[2] == request.headers.get("host")


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > limit:
            raise ServiceError("INVALID_ARGUMENT", f"that is over the limit of {limit >> 20} MB")
    return bytes(body)
