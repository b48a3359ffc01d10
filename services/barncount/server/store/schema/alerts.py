"""Alerts, and their way to people."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
)

from barncount.server.store.schema.columns import id_column, key_column, metadata, required

# When each farm is next checked for alerts.
watches = Table("watches", metadata, key_column("farm_id"), required("due_at", BigInteger))

# A row without `opened_at` is a condition that hasn't lasted long enough yet, and is not shown.
alerts = Table(
    "alerts",
    metadata,
    id_column(),
    required("farm_id", BigInteger, ForeignKey("farms.id")),
    required("kind", Text),
    required("subject", Text),
    required("message", Text),
    # Before it opens: when its condition began. Once it is open: when the condition ended.
    Column("turning_since", BigInteger),
    Column("opened_at", BigInteger),
    Column("acknowledged_at", BigInteger),
    Column("resolved_at", BigInteger),
    # A kind that is newer than revision 3. `kind` then has an older one, in case of a rollback.
    Column("newer_kind", Text),
    Column("pictures", JSON(none_as_null=True)),
    Index("alerts_of_farm", "farm_id", "resolved_at"),
    sqlite_autoincrement=True,
)

# The last week of a verified pen: each hour's mean live count, as a share of the book's number.
hourly_shares = Table(
    "hourly_shares", metadata, key_column("pen_id"), key_column("start"), Column("share", Double)
)

webhooks = Table(
    "webhooks",
    metadata,
    id_column(),
    required("farm_id", BigInteger, ForeignKey("farms.id")),
    required("origin", Text),
    required("sealed_url", Text),
    required("sealed_secret", Text),
    required("fault", Text),
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    id_column(),
    required("webhook_id", BigInteger, ForeignKey("webhooks.id", ondelete="CASCADE")),
    required("event_id", Text),
    required("body", Text),
    required("attempts", Integer),
    required("due_at", BigInteger),
    sqlite_autoincrement=True,
)
