"""API keys."""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from barncount.domain.access import Grant, Role
from barncount.domain.times import Micros, now
from barncount.server.store.schema.access import keys
from barncount.server.store.tokens import digest_of, new_token

_PREFIX = "bck_"
_BY_DIGEST = select(keys).where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))


@dataclass(frozen=True)
class Key:
    id: int
    label: str
    grant: Grant
    created_at: Micros
    revoked_at: Micros | None


def create_key(connection: Connection, label: str, grant: Grant) -> tuple[Key, str]:
    """The key and its secret."""
    secret = new_token(_PREFIX)
    farms = None if grant.farms is None else sorted(grant.farms)
    statement = insert(keys).values(
        digest=digest_of(secret), label=label, role=grant.role, farms=farms, created_at=now()
    )
    return _key(connection.execute(statement.returning(keys)).one()), secret


def find_grant(connection: Connection, secret: str) -> Grant | None:
    row = connection.execute(_BY_DIGEST, {"digest": digest_of(secret)}).first()
    return _key(row).grant if row else None


def keys_after(connection: Connection, key_id: int) -> list[Key]:
    query = select(keys).where(keys.c.id > key_id).order_by(keys.c.id)
    return [_key(row) for row in connection.execute(query)]


def find_key(connection: Connection, key_id: int) -> Key | None:
    row = connection.execute(select(keys).where(keys.c.id == key_id)).first()
    return _key(row) if row else None


def grant_of_key(connection: Connection, key_id: int | None) -> Grant | None:
    row = connection.execute(select(keys).filter_by(id=key_id, revoked_at=None)).first()
    return _key(row).grant if row else None


def revoke_key(connection: Connection, key_id: int) -> None:
    active = (keys.c.id == key_id) & keys.c.revoked_at.is_(None)
    connection.execute(update(keys).where(active).values(revoked_at=now()))


def task_key(connection: Connection, role: Role, farm: str) -> tuple[int, str]:
    """The id and secret of a key for one attempt at a task. The id names that attempt."""
    key_id = -secrets.randbits(62) - 1  # Apart from users' numbers, and never used again.
    secret = new_token(_PREFIX)
    row = {"id": key_id, "digest": digest_of(secret), "label": "", "role": role, "farms": [farm]}
    connection.execute(insert(keys).values(**row, created_at=now()))
    return key_id, secret


def drop_task_key(connection: Connection, key_id: int | None) -> None:
    connection.execute(delete(keys).filter_by(id=key_id))


def _key(row: Row[*tuple[Any, ...]]) -> Key:
    farms = None if row.farms is None else frozenset(row.farms)
    who = f"{row.label} (key {row.id})" if row.label else f"key {row.id}"
    grant = Grant(row.role, farms, row.id, who)
    return Key(row.id, row.label, grant, row.created_at, row.revoked_at)
