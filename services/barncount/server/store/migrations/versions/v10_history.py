"""History."""

revision = "10"
down_revision = "9"


def upgrade() -> None:
    pass
