"""People, their roles and sessions, and the record of who changed what."""

revision = "6"
down_revision = "5"


def upgrade() -> None:
    pass
