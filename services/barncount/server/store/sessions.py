"""Sessions, and the limit on guessing passwords. Both are in the database, for every replica."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from barncount.common.errors import OutageError
from barncount.domain.access import SESSION_PREFIX, Grant
from barncount.domain.times import MINUTE, Micros, now
from barncount.server.store import keys
from barncount.server.store.database import Database, upsert
from barncount.server.store.people import grant_of
from barncount.server.store.schema.access import password_tries, sessions
from barncount.server.store.tokens import digest_of, new_token

MAX_TRIES, TRIES_WINDOW = 10, 15 * MINUTE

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


def count_try(connection: Connection, address: str) -> Micros:
    """Count a try at an address's password. Returns how long it must wait, or 0 if it need not."""
    moment, table = now(), password_tries
    connection.execute(delete(table).where(table.c.until <= moment))
    first = upsert(connection, table).values(
        digest=digest_of(address), tries=1, until=moment + TRIES_WINDOW
    )
    again = first.on_conflict_do_update(
        index_elements=["digest"], set_={"tries": table.c.tries + 1}
    )
    row = connection.execute(again.returning(table)).one()
    return row.until - moment if row.tries > MAX_TRIES else 0


def forget_tries(connection: Connection, address: str) -> None:
    connection.execute(delete(password_tries).filter_by(digest=digest_of(address)))
