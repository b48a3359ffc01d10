"""The herd book, alerts, webhooks and gateways' reports."""

import time

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "watches",
        sa.Column("farm_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("farm_id"),
    )
    op.create_table(
        "alerts",
        sa.Column("id", _ID, nullable=False),
        sa.Column("farm_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("turning_since", sa.BigInteger(), nullable=True),
        sa.Column("opened_at", sa.BigInteger(), nullable=True),
        sa.Column("acknowledged_at", sa.BigInteger(), nullable=True),
        sa.Column("resolved_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["farm_id"], ["farms.id"]),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("alerts_of_farm", "alerts", ["farm_id", "resolved_at"], unique=False)
    op.create_table(
        "webhooks",
        sa.Column("id", _ID, nullable=False),
        sa.Column("farm_id", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("sealed_url", sa.Text(), nullable=False),
        sa.Column("sealed_secret", sa.Text(), nullable=False),
        sa.Column("fault", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["farm_id"], ["farms.id"]),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        sa.Column("id", _ID, nullable=False),
        sa.Column("webhook_id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["webhook_id"], ["webhooks.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "entries",
        sa.Column("id", _ID, nullable=False),
        sa.Column("pen_id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("animals", sa.Integer(), nullable=True),
        sa.Column("other_pen_id", sa.BigInteger(), nullable=True),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=False),
        sa.Column("balance", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["pen_id"], ["pens.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("pen_id", "request_id", name="entries_request"),
        sqlite_autoincrement=True,
    )
    op.add_column("cameras", sa.Column("reported_at", sa.BigInteger(), nullable=True))
    op.add_column("cameras", sa.Column("clock_error", sa.BigInteger(), nullable=True))
    op.add_column(
        "pens",
        sa.Column("alert_after_seconds", sa.Integer(), server_default="21600", nullable=False),
    )
    op.add_column("pens", sa.Column("counting_hours", sa.Text(), server_default="", nullable=False))
    op.add_column("pens", sa.Column("mean_weight_kg", sa.Double(), nullable=True))
    op.add_column("pens", sa.Column("max_kg_per_m2", sa.Double(), nullable=True))
    op.add_column("pens", sa.Column("min_m2_per_animal", sa.Double(), nullable=True))
    op.add_column("pens", sa.Column("booked", sa.Integer(), nullable=True))
    op.add_column("pens", sa.Column("by_hand", sa.Integer(), nullable=True))
    op.add_column("pens", sa.Column("by_camera", sa.Integer(), nullable=True))
    op.execute("UPDATE pens SET booked = expected_count")
    op.execute(
        "INSERT INTO entries (pen_id, at, kind, animals, note, request_id, balance) "
        f"SELECT id, {time.time_ns() // 1000}, 'stated', expected_count, '', '', expected_count "
        "FROM pens WHERE expected_count IS NOT NULL"
    )
    op.execute("INSERT INTO watches SELECT id, 0 FROM farms")
