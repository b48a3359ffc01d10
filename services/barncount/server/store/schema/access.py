"""Who may call."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Index,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from barncount.server.store.schema.columns import id_column, metadata, required

# An id below 0 is that of a short-lived key, for a training run or a recount's chunk.
keys = Table(
    "keys",
    metadata,
    id_column(),
    required("digest", LargeBinary),
    required("label", Text),
    required("role", Text),
    Column("farms", JSON(none_as_null=True)),
    required("created_at", BigInteger),
    Column("revoked_at", BigInteger),
    UniqueConstraint("digest", name="keys_digest"),
)

audit = Table(
    "audit",
    metadata,
    id_column(),
    required("farm_id", BigInteger),
    required("at", BigInteger),
    required("who", Text),
    required("text", Text),
    Index("audit_by_farm", "farm_id", "id"),
)
