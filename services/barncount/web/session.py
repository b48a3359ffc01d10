"""Signing in and out, and joining by a link. The cookie holds a session's token, never a key."""

import re
import time
from urllib.parse import parse_qsl, urlencode

from starlette.responses import RedirectResponse, Response

from barncount.client.people import roles_by_farm
from barncount.common.errors import ServiceError
from barncount.v1.sessions_pb2 import Session
from barncount.web.visit import Visit, render

_PROVIDER_SECONDS = 900
_KEY_REFUSALS = {
    "UNAUTHENTICATED": "that key is unknown, or has been revoked",
    "PERMISSION_DENIED": "that key can't read. Ask for one that can",
}


def form(visit: Visit) -> Response:
    return render(
        "sign-in",
        provider=visit.anonymous.sessions.provider(),
        next=_own_path(visit.query.get("next", "")),
        is_unsaved="unsaved" in visit.query,
    )


def sign_in(visit: Visit) -> Response:
    try:
        if "address" in visit.form:
            address, password = visit.form["address"], visit.form.get("password", "")
            session = visit.anonymous.sessions.sign_in(address, password)
        else:
            session = visit.connect(visit.form.get("key", "")).sessions.sign_in_with_key()
    except ServiceError as error:
        if error.code not in _KEY_REFUSALS:
            raise
        refusal = str(error) if "address" in visit.form else _KEY_REFUSALS[error.code]
        return render("error", 401, message=refusal)
    return _signed_in(visit, session, visit.form.get("next", ""), _is_secure(visit))


def go_to_provider(visit: Visit) -> Response:
    started = visit.anonymous.sessions.start_provider_sign_in()
    secure = dict(parse_qsl(started.url.partition("?")[2]))["redirect_uri"].startswith("https:")
    kept = {name: visit.query.get(name, "") for name in ("next", "token")}
    kept |= {"ticket": started.ticket, "secure": "1" if secure else ""}
    response = RedirectResponse(started.url, 303)
    _set_cookie(response, _ticket_cookie(visit), urlencode(kept), _PROVIDER_SECONDS, secure)
    return response


def back_from_provider(visit: Visit) -> Response:
    if "error" in visit.query:  # Its text is not shown, as any link could set it.
        raise ServiceError("PERMISSION_DENIED", "the sign-in was cancelled or refused; try again")
    kept = dict(parse_qsl(visit.request.cookies.get(_ticket_cookie(visit), "")))
    session = visit.anonymous.sessions.finish_provider_sign_in(
        kept.get("ticket", ""),
        visit.query.get("code", ""),
        visit.query.get("state", ""),
        kept.get("token", ""),
    )
    response = _signed_in(visit, session, kept.get("next", ""), "secure" in kept)
    response.delete_cookie(_ticket_cookie(visit))
    return response


def invitation(visit: Visit) -> Response:
    token, sessions = visit.query.get("token", ""), visit.anonymous.sessions
    found = sessions.invitation(token)
    roles = roles_by_farm(found.roles)
    return render("join", invitation=found, roles=roles, token=token, provider=sessions.provider())


def join(visit: Visit) -> Response:
    token, password = visit.query.get("token", ""), visit.form.get("password", "")
    if "own" not in visit.form:
        password = _typed_twice(visit)
    session = visit.anonymous.sessions.accept_invitation(token, password)
    return _signed_in(visit, session, "/", _is_secure(visit))


def account(visit: Visit) -> Response:
    return visit.page("account", roles=visit.roles, is_changed="changed" in visit.query)


def change_password(visit: Visit) -> Response:
    visit.client.sessions.change_password(visit.form.get("old", ""), _typed_twice(visit))
    return visit.go_to("/account", changed=1)


def sign_out(visit: Visit) -> Response:
    _end_session(visit)
    response = visit.go_to("/sign-in")
    response.delete_cookie(visit.cookie)
    return response


def _signed_in(visit: Visit, session: Session, path: str, secure: bool) -> Response:
    _end_session(visit)
    response = visit.go_to(_own_path(path))
    seconds = session.expire_time.seconds - int(time.time())
    _set_cookie(response, visit.cookie, session.token, seconds, secure)
    return response


def _end_session(visit: Visit) -> None:
    try:
        visit.client.sessions.sign_out()
    except ServiceError as error:
        if error.code != "UNAUTHENTICATED":
            raise


def _typed_twice(visit: Visit) -> str:
    if visit.form.get("password") != visit.form.get("again"):
        raise ServiceError("INVALID_ARGUMENT", "the two new passwords differ")
    return visit.form.get("password", "")


def _own_path(path: str) -> str:
    """A link to the sign-in page must not lead on to another site."""
    return path if re.fullmatch(r"/([a-z?][!-~]*)?", path) else "/"


def _is_secure(visit: Visit) -> bool:
    """Go by the browser's origin, since a proxy in front may have ended the TLS."""
    return visit.request.headers.get("origin", "").startswith("https:")


def _ticket_cookie(visit: Visit) -> str:
    return f"{visit.cookie}-provider"


def _set_cookie(response: Response, name: str, value: str, seconds: int, secure: bool) -> None:
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
