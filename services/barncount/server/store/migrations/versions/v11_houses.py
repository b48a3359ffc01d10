"""A house's floor, hour by hour."""

revision = "11"
down_revision = "10"


def upgrade() -> None:
    pass
