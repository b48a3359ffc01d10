"""Ranges, reference pictures, second opinions, pauses, and each pen's trust over time."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"

_COLUMNS: dict[str, dict[str, Any]] = {
    "pens": dict.fromkeys(("hand_counted_at", "paused_since", "paused_until"), sa.BigInteger),
    "cameras": {"handheld": sa.Boolean},
    "results": {"low": sa.Integer, "high": sa.Integer},
    "counts": {"low": sa.Integer, "high": sa.Integer, "hidden": sa.Double},
    "alerts": {"newer_kind": sa.Text, "pictures": sa.JSON},
}


def _key(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger(), primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    for table, columns in _COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind, nullable=True))
    op.execute(
        "UPDATE pens SET hand_counted_at = (SELECT max(at) FROM entries "
        "WHERE pen_id = pens.id AND kind = 'hand_count') WHERE by_hand IS NOT NULL"
    )
    op.create_table(
        "sights",
        _key("camera_id"),
        *_required(sa.BigInteger, "checked_at", "steady_at", "astray_since", "astray_until"),
        *_required(sa.Boolean, "in_colour"),
        *_required(sa.Double, "clarity"),
        *_required(sa.Integer, "animals"),
        sa.Column("motion", sa.JSON()),
    )
    op.create_table(
        "reference_pictures",
        _key("camera_id"),
        sa.Column("in_colour", sa.Boolean(), primary_key=True),
        *_required(sa.BigInteger, "taken_at"),
        *_required(sa.LargeBinary, "picture"),
    )
    op.create_table(
        "second_opinions",
        _key("camera_id"),
        *_required(sa.Text, "species", "model", "view_ids"),
        *_required(sa.BigInteger, "judged_until", "due_at"),
        sa.Column("wanted_at", sa.BigInteger()),
        sa.Column("opinions", sa.JSON()),
        sa.Column("shown_at", sa.BigInteger()),
        sa.Column("shown", sa.JSON()),
        sa.Column("marks", sa.LargeBinary()),
    )
    wanted = sa.text("wanted_at IS NOT NULL")
    op.create_index(
        "second_opinions_wanted",
        "second_opinions",
        ["species", "wanted_at"],
        sqlite_where=wanted,
        postgresql_where=wanted,
    )
    op.create_table("hourly_shares", _key("pen_id"), _key("start"), sa.Column("share", sa.Double()))
    op.create_table("trust_changes", _key("pen_id"), _key("since"), *_required(sa.Text, "level"))
