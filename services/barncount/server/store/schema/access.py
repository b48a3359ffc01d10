"""Who may call, and who changed what."""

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

# `roles` is by farm name, and "" is all farms.
people = Table(
    "people",
    metadata,
    Column("address", Text, primary_key=True),
    required("roles", JSON),
    Column("password_hash", Text),
    Column("subject", Text),
    UniqueConstraint("subject", name="people_subject"),
)

# Made by a person or by a key. Without roles, it only resets a password.
invitations = Table(
    "invitations",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    required("address", Text),
    required("roles", JSON),
    required("expires_at", BigInteger),
    Column("maker_address", Text),
    Column("maker_key_id", BigInteger),
)

# Of a person or of a key. Each holds its own limits, so every service ends it at the same time.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("address", Text),
    Column("key_id", BigInteger),
    required("used_at", BigInteger),
    required("max_idle", BigInteger),
    required("expires_at", BigInteger),
)

# For store.throttle: tries at an address's password, and a farm's new and test e-mails.
password_tries = Table(
    "password_tries",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    required("tries", BigInteger),
    required("until", BigInteger),
)
