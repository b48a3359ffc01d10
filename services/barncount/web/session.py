"""Signing in. The cookie holds the API key itself, so revoking the key ends the session."""

from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.web.visit import Visit, render

_SIGNED_IN_SECONDS = 30 * 86_400
_REFUSALS = {
    "UNAUTHENTICATED": "That key is unknown, or has been revoked.",
    "PERMISSION_DENIED": "That key is only for sending frames. Ask for one that can read.",
}


def form(visit: Visit) -> Response:
    return render("sign-in", refusal="")


def sign_in(visit: Visit) -> Response:
    visit.key = visit.form.get("key", "")
    try:
        visit.client.own_key()
    except ServiceError as error:
        if error.code not in _REFUSALS:
            raise
        return render("sign-in", 401, refusal=_REFUSALS[error.code])
    response = visit.go_to("/")
    # Go by the browser's origin, since a proxy in front may have ended the TLS.
    secure = visit.request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        visit.cookie, visit.key, _SIGNED_IN_SECONDS, secure=secure, httponly=True, samesite="lax"
    )
    return response


def sign_out(visit: Visit) -> Response:
    response = visit.go_to("/sign-in")
    response.delete_cookie(visit.cookie)
    return response
