"""Tables for packed frames. No stored row is touched: ingestion packs them bit by bit."""

import sqlalchemy as sa
from alembic import op

revision = "11"
down_revision = "10"


def upgrade() -> None:
    def keys(*names: str) -> list[sa.Column[int]]:
        return [sa.Column(n, sa.BigInteger, primary_key=True, autoincrement=False) for n in names]

    def index(name: str, table: str, condition: str, *columns: str) -> None:
        where = sa.text(condition)
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)

    op.create_table(
        "packs",
        *keys("camera_id", "hour", "id"),
        sa.Column("frames", sa.Integer, nullable=False),
        sa.Column("arrived_at", sa.BigInteger),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("marks", sa.LargeBinary),
        postgresql_partition_by="RANGE (hour)",
    )
    index("packs_with_pictures", "packs", "arrived_at IS NOT NULL", "arrived_at")
    op.create_table(
        "view_packs",
        *keys("pen_id", "hour", "view_id", "id"),
        sa.Column("camera_id", sa.BigInteger, nullable=False),
        sa.Column("last_usable", sa.BigInteger),
        sa.Column("is_certain", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    index("view_packs_usable", "view_packs", "last_usable IS NOT NULL", "view_id", "hour")
    for table, name in (("expiry_clock", "forgotten_before"), ("pullers", "changes")):
        op.add_column(table, sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    # An earlier release would not see the packed frames.
    op.execute("UPDATE compatibility SET oldest_revision = 11")
