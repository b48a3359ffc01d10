"""Hashing and checking passwords. A check looks the same whether or not the address is known."""

import secrets
from contextlib import suppress
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from barncount.domain.people import Person, clean_password, new_password
from barncount.domain.times import MINUTE
from barncount.server.store.database import Database
from barncount.server.store.people import find_person
from barncount.server.store.throttle import Throttle

# Argon2id as OWASP advises it. The library's 64 MB on four cores would hold up the frames.
_HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_GUESSES = Throttle(
    10,
    15 * MINUTE,
    "too many wrong passwords for this address; wait {minutes} min, or ask a manager for a new "
    "link",
)


def hash_password(text: str, address: str) -> str:
    return _HASHER.hash(new_password(text, address))


def owner_of_password(database: Database, address: str, text: str) -> Person | None:
    """The person at that address, if this is their password."""
    password = clean_password(text)
    with database.write() as connection:  # Counted beforehand, or tries made at once would be free.
        _GUESSES.count(connection, address)
        person = find_person(connection, address=address)
    with suppress(VerifyMismatchError):
        _HASHER.verify((person and person.password_hash) or _hash_of_no_password(), password)
        return person
    return None


@cache
def _hash_of_no_password() -> str:
    return _HASHER.hash(secrets.token_bytes())
