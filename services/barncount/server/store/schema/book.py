"""The herd book."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from barncount.server.store.schema.columns import id_column, metadata, required

entries = Table(
    "entries",
    metadata,
    id_column(),
    required("pen_id", BigInteger, ForeignKey("pens.id")),
    required("at", BigInteger),
    required("kind", Text),
    Column("animals", Integer),
    Column("other_pen_id", BigInteger),
    required("note", Text),
    required("request_id", Text),
    Column("balance", Integer),
    Column("day_only", Boolean, nullable=False, server_default=false()),
    Column("who", Text, nullable=False, server_default=""),
    Column("recorded_at", BigInteger),
    Column("source_id", Text, nullable=False, server_default=""),
    Column("batch", Text, nullable=False, server_default=""),
    Index("entries_by_time", "at", "id"),
    UniqueConstraint("pen_id", "request_id", name="entries_request"),
    sqlite_autoincrement=True,
)
