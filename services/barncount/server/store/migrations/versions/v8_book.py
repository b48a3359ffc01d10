"""The herd book."""

revision = "8"
down_revision = "7"


def upgrade() -> None:
    pass
