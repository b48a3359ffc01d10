"""The herd book."""

from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Integer,
    Table,
    Text,
    UniqueConstraint,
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
    UniqueConstraint("pen_id", "request_id", name="entries_request"),
    sqlite_autoincrement=True,
)
