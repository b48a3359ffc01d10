"""Counts by the hour."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Integer,
    Table,
)

from barncount.server.store.schema.columns import key_column, metadata, required

# Quarters of an hour whose counts are not yet in `hours`. Every time zone's hours start on one.
changes = Table(
    "changes",
    metadata,
    key_column("pen_id"),
    key_column("quarter"),
    required("version", BigInteger),
)

hours = Table(
    "hours",
    metadata,
    key_column("pen_id"),
    key_column("start"),
    required("animals", Integer),
    required("low", Integer),
    required("high", Integer),
    required("frames", Integer),
    required("extrapolated", Boolean),
    required("models", JSON),
    sqlite_with_rowid=False,
)
