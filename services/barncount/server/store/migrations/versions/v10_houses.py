"""A house's floor, hour by hour, and the rectangle that measures it."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    op.add_column("views", sa.Column("rectangle", sa.JSON()))
    op.create_table(
        "floor_hours",
        sa.Column("view_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("start", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("frames", "rated", "pairs")),
        *(sa.Column(n, sa.Double(), nullable=False) for n in ("birds", "evenness", "activity")),
        sa.Column("mean_weight_kg", sa.Double()),
        *(sa.Column(name, sa.LargeBinary(), nullable=False) for name in ("grid", "peaks")),
    )
    op.create_table(
        "floor_minutes",
        sa.Column("view_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("sampled_at", sa.BigInteger(), nullable=False),
        sa.Column("density", sa.LargeBinary()),
        sa.Column("minutes", sa.LargeBinary()),
    )
