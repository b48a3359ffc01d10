"""What shows whether a count can be trusted."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from barncount.server.store.schema.columns import index_where, key_column, metadata, required

# Whether a camera shows its usual view; see `Sight`.
sights = Table(
    "sights",
    metadata,
    key_column("camera_id"),
    required("checked_at", BigInteger),
    required("steady_at", BigInteger),
    required("in_colour", Boolean),
    required("clarity", Double),
    required("animals", Integer),
    required("astray_since", BigInteger),
    required("astray_until", BigInteger),
    Column("motion", JSON(none_as_null=True)),
)

# That view as a small grey JPEG, by day and in infrared.
reference_pictures = Table(
    "reference_pictures",
    metadata,
    key_column("camera_id"),
    Column("in_colour", Boolean, primary_key=True),
    required("taken_at", BigInteger),
    required("picture", LargeBinary),
)

second_opinions = Table(
    "second_opinions",
    metadata,
    key_column("camera_id"),
    required("species", Text),
    # The model and the views that are judged. With another of either, it starts afresh.
    required("model", Text),
    required("view_ids", Text),
    # The next round takes frames captured after the first time, once one reaches the second.
    required("judged_until", BigInteger),
    required("due_at", BigInteger),
    # Set while a round waits. A replica that takes the round moves it ahead, as its lease.
    Column("wanted_at", BigInteger),
    Column("opinions", JSON(none_as_null=True)),
    # The thorough model's result for the last frame on which the two disagreed.
    Column("shown_at", BigInteger),
    Column("shown", JSON(none_as_null=True)),
    Column("marks", LargeBinary),
    index_where("second_opinions_wanted", "wanted_at IS NOT NULL", "species", "wanted_at"),
)

trust_changes = Table(
    "trust_changes", metadata, key_column("pen_id"), key_column("since"), required("level", Text)
)
