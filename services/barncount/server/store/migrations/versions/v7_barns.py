"""The barn that a pen is in, and cameras that can be renamed."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("pens", sa.Column("barn", sa.Text(), nullable=False, server_default=""))
    op.add_column("cameras", sa.Column("filed_as", sa.Text()))
