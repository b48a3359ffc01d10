"""A person, an invitation, and what makes a valid address and password."""

import re
import unicodedata
from dataclasses import dataclass, field

from barncount.common.errors import ServiceError
from barncount.domain.access import ALL_FARMS, Grant, Roles, farms_with
from barncount.domain.times import DAY, Micros

INVITATION_LIFE = 7 * DAY
MIN_PASSWORD, MAX_PASSWORD = 12, 200
_MAX_ADDRESS = 254
_MIN_DIFFERENT_CHARACTERS = 5


@dataclass(frozen=True)
class Person:
    """They sign in one way: with a password, or as a subject of the OpenID Connect provider."""

    address: str
    roles: Roles = field(default_factory=dict)
    password_hash: str | None = None
    subject: str | None = None

    @property
    def grant(self) -> Grant:
        farms = farms_with(self.roles, "read")
        return Grant("read", farms, who=self.address, personal_roles=self.roles)


@dataclass(frozen=True)
class Invitation:
    digest: bytes
    address: str
    roles: Roles
    expires_at: Micros
    maker: Grant
    """What its maker may do now."""

    def may_reset(self, person: Person) -> bool:
        """Whoever holds the link would get the person's roles, so its maker must have them all."""
        return self.maker.manages(*person.roles)


def clean_address(text: str) -> str:
    address = text.strip().lower()
    if not (
        len(address) <= _MAX_ADDRESS
        and address.isprintable()
        and re.fullmatch(r"[^\s@<>,;:]+@[^\s@<>,;:.]+(\.[^\s@<>,;:.]+)+", address)
    ):
        raise ServiceError(
            "INVALID_ARGUMENT", f"{text[:80]!r} is not an e-mail address such as vet@example.com"
        )
    return unicodedata.normalize("NFC", address)


def clean_password(text: str) -> str:
    """The same on every keyboard, and without the space that a phone adds after a word."""
    if len(text) > MAX_PASSWORD:
        raise ServiceError("INVALID_ARGUMENT", f"a password has at most {MAX_PASSWORD} characters")
    return unicodedata.normalize("NFKC", text).strip()


def new_password(text: str, address: str) -> str:
    password = clean_password(text)
    if len(password) < MIN_PASSWORD:
        raise ServiceError(
            "INVALID_ARGUMENT",
            f"a password needs at least {MIN_PASSWORD} characters; three or four words make a "
            "good one",
        )
    if password.lower() == address or len(set(password)) < _MIN_DIFFERENT_CHARACTERS:
        raise ServiceError("INVALID_ARGUMENT", "that password is too easy to guess")
    return password


def place_of(farm: str) -> str:
    """For the audit log, which a farm's own events need not name."""
    return "all farms" if farm == ALL_FARMS else "this farm"
