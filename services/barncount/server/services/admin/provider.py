"""OpenID Connect: the authorization code flow, with state, nonce and PKCE.

All three are made from one secret, the ticket, which the browser keeps. So nothing is stored
between the two steps, and any replica can take the second.
"""

import hashlib
import hmac
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from unicodedata import is_normalized
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client
from joserfc.errors import JoseError

from barncount.client.wire import is_loopback
from barncount.common.errors import ServiceError, SettingsError
from barncount.domain.people import clean_address

_WELL_KNOWN = "/.well-known/openid-configuration"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    subject: str
    """With its issuer, as another provider may use the same subjects."""
    address: str | None
    """Only one that the provider has verified."""


class _App(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
    client_cls = OAuth2Client


class Provider:
    def __init__(
        self, name: str, issuer: str, client_id: str, client_secret: str, web_url: str
    ) -> None:
        parts = urlsplit(issuer)
        if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
            raise SettingsError("BARNCOUNT_OIDC_ISSUER must start with https://")
        self.name, self._callback = name, f"{web_url}/sign-in/done"
        self._app = _App(
            FrameworkIntegration("provider"),
            client_id=client_id,
            client_secret=client_secret,
            server_metadata_url=issuer.removesuffix(_WELL_KNOWN).rstrip("/") + _WELL_KNOWN,
            client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "timeout": 5},
        )

    def start(self) -> tuple[str, str]:
        """Where to send the browser, and its ticket."""
        ticket = secrets.token_urlsafe(32)
        proofs = {use: _proof(ticket, use) for use in ("state", "nonce", "code_verifier")}
        with self._explained():
            return self._app.create_authorization_url(self._callback, **proofs)["url"], ticket

    def finish(self, ticket: str, code: str, state: str) -> Identity:
        if not (ticket and hmac.compare_digest(state.encode(), _proof(ticket, "state").encode())):
            raise ServiceError(
                "PERMISSION_DENIED",
                "that sign-in took too long, or was started in another browser; try again",
            )
        with self._explained():
            token = self._app.fetch_access_token(
                self._callback, code=code, code_verifier=_proof(ticket, "code_verifier")
            )
            if not (claims := self._app.parse_id_token(token, _proof(ticket, "nonce"))):
                raise ValueError("its answer has no ID token")
            subject = f"{claims['iss']} {claims['sub']}"
            if "email_verified" not in claims and "userinfo_endpoint" in self._app.server_metadata:
                claims = self._app.userinfo(token={**token, "userinfo": claims})
        email = str(claims.get("email"))
        # In lower case, the Kelvin sign is a k, and would make one address pass for another.
        if claims.get("email_verified") in (True, "true") and is_normalized("NFC", email):
            with suppress(ServiceError):
                return Identity(subject, clean_address(email))
        return Identity(subject, None)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, AuthlibBaseError, JoseError, ValueError) as error:
            _log.warning("a sign-in through OpenID Connect failed: %r", error)
            is_down = isinstance(error, httpx2.TransportError)
            fault = "can't be reached" if is_down else "didn't confirm who you are"
            raise ServiceError(
                "PERMISSION_DENIED",
                f"{self.name} {fault}. Try again; if it goes on, barncount's log has the cause",
            ) from None


def _proof(ticket: str, use: str) -> str:
    return hmac.new(ticket.encode(), use.encode(), hashlib.sha256).hexdigest()
