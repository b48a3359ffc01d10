"""Answers an RTSP camera's challenges. FFmpeg's own digest authentication knows only MD5."""

import base64
import hashlib
import re
import secrets
from collections.abc import Iterable
from urllib.request import parse_http_list

# The strongest first.
_HASHES = {"SHA-512-256": "sha512_256", "SHA-256": "sha256", "MD5": "md5"}
_BASIC = "basic"


class Login:
    """Text is in Latin-1 throughout, so that each character stands for one byte of a header."""

    def __init__(self, user: str, password: str) -> None:
        self._user, self._password = (part.encode().decode("latin-1") for part in (user, password))
        self._kind, self._fields, self._uses = "", dict[str, str](), 0

    def take_up(self, headers: Iterable[str], tried: set[str]) -> bool:
        """Choose a challenge of a kind not yet tried, and add it to those. False if there is none.

        Some cameras offer SHA-256 to an account that has only an MD5 password.
        """
        offers = dict(
            map(_challenge, re.split(r"(?i),\s*(?=(?:digest|basic)\s)", ",".join(headers)))
        )
        # Basic shows the password, so it is only for a camera that offers no digest.
        kinds = [_BASIC] if set(offers) <= {_BASIC, ""} else list(_HASHES)
        for kind in sorted(kinds, key=lambda kind: kind != self._kind):  # What worked, first.
            if kind in offers and kind not in tried:
                tried.add(kind)
                self._kind, self._fields, self._uses = kind, offers[kind], 0
                return True
        return False

    def header(self, method: str, url: str) -> str | None:
        """The value of `Authorization`, once there has been a challenge."""
        if self._kind == _BASIC:
            secret = f"{self._user}:{self._password}".encode("latin-1")
            return f"Basic {base64.b64encode(secret).decode()}"
        return self._digest(method, url) if self._kind else None

    def _digest(self, method: str, url: str) -> str:
        def hashed(*parts: str) -> str:
            return hashlib.new(_HASHES[self._kind], ":".join(parts).encode("latin-1")).hexdigest()

        self._uses += 1
        realm, nonce = self._fields.get("realm", ""), self._fields.get("nonce", "")
        algorithm, count, own = (
            self._fields.get("algorithm"),
            f"{self._uses:08x}",
            secrets.token_hex(8),
        )
        key, nonces = hashed(self._user, realm, self._password), [nonce]
        plain = [f"algorithm={algorithm}"] if algorithm else []
        quoted = {"username": self._user, "realm": realm, "nonce": nonce, "uri": url}
        if algorithm and algorithm.lower().endswith("-sess"):
            key, quoted["cnonce"] = hashed(key, nonce, own), own
        if "auth" in re.split(r"[,\s]+", self._fields.get("qop", "")):
            nonces, quoted["cnonce"] = [nonce, count, own, "auth"], own
            plain += ["qop=auth", f"nc={count}"]
        quoted["response"] = hashed(key, *nonces, hashed(method, url))
        if "opaque" in self._fields:
            quoted["opaque"] = self._fields["opaque"]
        return "Digest " + ", ".join([*(f'{k}="{v}"' for k, v in quoted.items()), *plain])


def _challenge(text: str) -> tuple[str, dict[str, str]]:
    scheme, _, rest = " ".join(text.splitlines()).strip().partition(" ")
    pairs = (item.partition("=") for item in parse_http_list(rest))
    fields = {name.strip().lower(): value.strip().strip('"') for name, _, value in pairs}
    if scheme.lower() == "digest":
        return fields.get("algorithm", "MD5").upper().removesuffix("-SESS"), fields
    return _BASIC if scheme.lower() == _BASIC else "", fields
