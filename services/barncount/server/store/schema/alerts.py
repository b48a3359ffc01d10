"""Alerts, and their way to people."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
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
    # Revision 5 stored `doubtful` and `moved` here, with an older kind in `kind`.
    Column("newer_kind", Text),
    Column("pictures", JSON(none_as_null=True)),
    Column("pens", JSON(none_as_null=True)),  # Those that a camera views, by name.
    Index("alerts_of_farm", "farm_id", "resolved_at"),
    sqlite_autoincrement=True,
)

# The last week of a verified pen: each hour's mean live count, as a share of the book's number.
hourly_shares = Table(
    "hourly_shares",
    metadata,
    key_column("pen_id"),
    key_column("start"),
    Column("share", Double),
    # The shortfall of the day that ends with this hour, if there were enough days before it.
    Column("missing", Double),
    Column("is_loss", Boolean),
)

# A digest of all that a pen's bias was worked out from. While it stays the same, so does the bias.
bias_inputs = Table("bias_inputs", metadata, key_column("pen_id"), required("digest", Text))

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

destinations = Table(
    "destinations",
    metadata,
    id_column(),
    required("label", Text),
    required("service", Text),
    required("origin", Text),
    required("sealed_url", Text),
    required("all_farms", Boolean),
    required("alerts", Boolean),
    Column("summary_hour", Integer),
    required("summarised_at", BigInteger),
    # Each message of alerts is followed by a pause, in which further ones are gathered.
    required("pause", BigInteger),
    required("paused_until", BigInteger),
    required("fault", Text),
    sqlite_autoincrement=True,
)

destination_farms = Table(
    "destination_farms",
    metadata,
    Column(
        "destination_id",
        BigInteger,
        ForeignKey("destinations.id", ondelete="CASCADE"),
        primary_key=True,
    ),
    Column("farm_id", BigInteger, ForeignKey("farms.id"), primary_key=True),
)

# What a destination has yet to be told, as `deliveries` is for a webhook.
notices = Table(
    "notices",
    metadata,
    id_column(),
    required("destination_id", BigInteger, ForeignKey("destinations.id", ondelete="CASCADE")),
    required("body", Text),
    required("attempts", Integer),
    required("due_at", BigInteger),
    Index("notices_of_destination", "destination_id", "id"),
    sqlite_autoincrement=True,
)
