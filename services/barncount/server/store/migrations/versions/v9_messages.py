"""Messages to people, the pens of a camera's alert, and what the alert check remembers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _destination(**options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey("destinations.id", ondelete="CASCADE")
    return sa.Column("destination_id", sa.BigInteger(), parent, nullable=False, **options)


def upgrade() -> None:
    op.add_column("alerts", sa.Column("pens", sa.JSON()))
    op.add_column("hourly_shares", sa.Column("missing", sa.Double()))
    op.add_column("hourly_shares", sa.Column("is_loss", sa.Boolean()))
    op.create_table(
        "bias_inputs",
        sa.Column("pen_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        *_required(sa.Text, "digest"),
    )
    op.create_table(
        "destinations",
        sa.Column("id", _ID, primary_key=True),
        *_required(sa.Text, "label", "service", "origin", "sealed_url", "fault"),
        *_required(sa.Boolean, "all_farms", "alerts"),
        *_required(sa.BigInteger, "summarised_at", "pause", "paused_until"),
        sa.Column("summary_hour", sa.Integer()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "destination_farms",
        _destination(primary_key=True),
        sa.Column("farm_id", sa.BigInteger(), sa.ForeignKey("farms.id"), primary_key=True),
    )
    op.create_table(
        "notices",
        sa.Column("id", _ID, primary_key=True),
        _destination(),
        *_required(sa.Text, "body"),
        *_required(sa.Integer, "attempts"),
        *_required(sa.BigInteger, "due_at"),
        sa.Index("notices_of_destination", "destination_id", "id"),
        sqlite_autoincrement=True,
    )
