"""Each camera's scale, counts before rounding, and the clock by which pictures expire."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    for name in ("gap_frames", "gap_first", "gap_last"):
        op.add_column("cameras", sa.Column(name, sa.BigInteger(), nullable=True))
    op.create_table(
        "camera_memories",
        sa.Column("camera_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("captured_at", sa.BigInteger(), nullable=False),
        sa.Column("model_id", sa.BigInteger(), nullable=False),
        sa.Column("scale", sa.Integer(), nullable=True),
        sa.Column("searched_at", sa.BigInteger(), nullable=False),
    )
    op.add_column("cameras", sa.Column("refusal", sa.Text(), nullable=True))
    op.add_column("cameras", sa.Column("refused_at", sa.BigInteger(), nullable=True))
    op.add_column("counts", sa.Column("fractional", sa.Double(), nullable=True))
    op.create_table("expiry_clock", sa.Column("reached", sa.BigInteger(), nullable=False))
    op.execute(
        "INSERT INTO expiry_clock "
        "SELECT coalesce(max(arrived_at), 0) FROM frames WHERE has_picture = true"
    )
