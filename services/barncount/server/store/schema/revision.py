"""Which releases can use this database."""

from sqlalchemy import (
    Integer,
    Table,
)

from barncount.server.store.schema.columns import metadata, required

# The oldest revision whose release can run on this database. A migration that only adds tables or
# nullable columns doesn't raise it.
compatibility = Table("compatibility", metadata, required("oldest_revision", Integer))
