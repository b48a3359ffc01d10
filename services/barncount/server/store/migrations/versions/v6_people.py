"""People, their roles and sessions, and the record of who changed what."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def _digest() -> sa.Column[bytes]:
    return sa.Column("digest", sa.LargeBinary, primary_key=True)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "audit",
        _id(),
        *_required(sa.BigInteger, "farm_id", "at"),
        *_required(sa.Text, "who", "text"),
    )
    op.create_index("audit_by_farm", "audit", ["farm_id", "id"])
    op.create_table(
        "people",
        sa.Column("address", sa.Text, primary_key=True),
        *_required(sa.JSON, "roles"),
        sa.Column("password_hash", sa.Text),
        sa.Column("subject", sa.Text),
        sa.UniqueConstraint("subject", name="people_subject"),
    )
    op.create_table(
        "invitations",
        _digest(),
        *_required(sa.Text, "address"),
        *_required(sa.JSON, "roles"),
        *_required(sa.BigInteger, "expires_at"),
        sa.Column("maker_address", sa.Text),
        sa.Column("maker_key_id", sa.BigInteger),
    )
    op.create_table(
        "sessions",
        _digest(),
        sa.Column("address", sa.Text),
        sa.Column("key_id", sa.BigInteger),
        *_required(sa.BigInteger, "used_at", "max_idle", "expires_at"),
    )
    op.create_table("password_tries", _digest(), *_required(sa.BigInteger, "tries", "until"))
