"""Sessions. They are in the database, for every replica."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from barncount.common.errors import OutageError
from barncount.domain.access import SESSION_PREFIX, Grant
from barncount.domain.times import MINUTE, Micros, now
from barncount.server.store import keys
from barncount.server.store.database import Database
from barncount.server.store.people import grant_of
from barncount.server.store.schema.access import sessions
from barncount.server.store.tokens import digest_of, new_token

_IS_OPEN = (sessions.c.expires_at > bindparam("now")) & (
    sessions.c.used_at + sessions.c.max_idle > bindparam("now")
)
_BY_DIGEST = select(sessions).where(sessions.c.digest == bindparam("digest"), _IS_OPEN)


@dataclass(frozen=True)
class Lifetime:
    idle: Micros
    total: Micros


def start_session(connection: Connection, grant: Grant, lifetime: Lifetime) -> tuple[str, Micros]:
    """Its token, and when it ends at the latest."""
    token, moment = new_token(SESSION_PREFIX), now()
    connection.execute(delete(sessions).where(~_IS_OPEN), {"now": moment})
    connection.execute(
        insert(sessions).values(
            digest=digest_of(token),
            address=grant.address,
            key_id=grant.key_id,
            used_at=moment,
            max_idle=lifetime.idle,
            expires_at=moment + lifetime.total,
        )
    )
    return token, moment + lifetime.total


def authenticate(database: Database, secret: str) -> Grant | None:
    """What a key or a session may do."""
    with database.read() as connection:
        if not secret.startswith(SESSION_PREFIX):
            return keys.find_grant(connection, secret)
        row = connection.execute(_BY_DIGEST, {"digest": digest_of(secret), "now": now()}).first()
        if not (row and (grant := grant_of(connection, row.address, row.key_id))):
            return None
    if now() - row.used_at > MINUTE:
        # The page must stay readable while the disk is full.
        with suppress(OutageError), database.write() as connection:
            connection.execute(update(sessions).filter_by(digest=row.digest).values(used_at=now()))
    return replace(grant, session=row.digest)


def end_session(connection: Connection, digest: bytes) -> None:
    connection.execute(delete(sessions).filter_by(digest=digest))


def end_sessions_of(connection: Connection, address: str, but: bytes | None = None) -> None:
    connection.execute(delete(sessions).filter_by(address=address).where(sessions.c.digest != but))
