"""People, their roles and sessions, and the record of who changed what."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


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
