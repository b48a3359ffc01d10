"""Compact frames and counts."""

revision = "12"
down_revision = "11"


def upgrade() -> None:
    pass
