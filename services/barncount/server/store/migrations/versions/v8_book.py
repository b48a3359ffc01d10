"""Who made each entry of the herd book, and where an imported one came from."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.add_column(
        "entries", sa.Column("day_only", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("entries", sa.Column("who", sa.Text, nullable=False, server_default=""))
    op.add_column("entries", sa.Column("recorded_at", sa.BigInteger))
    for name in ("source_id", "batch"):
        op.add_column("entries", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.create_index("entries_by_time", "entries", ["at", "id"])
    # A move no longer starts a book. One that did keeps its numbers, with the 0 that it assumed.
    op.execute(
        "INSERT INTO entries (pen_id, at, kind, animals, note, request_id, balance) "
        "SELECT pen_id, at - 1, 'stated', 0, 'The pen was taken to be empty.', 'before ' || id, 0 "
        "FROM (SELECT *, lag(balance) OVER (PARTITION BY pen_id ORDER BY at, id) AS earlier "
        "FROM entries) AS book WHERE kind = 'move_in' AND earlier IS NULL"
    )
