"""The barn that a pen is in."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("pens", sa.Column("barn", sa.Text(), nullable=False, server_default=""))
