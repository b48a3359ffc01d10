"""Frames on their way to a count, and their results."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from barncount.server.store.schema.columns import (
    id_column,
    index_where,
    key_column,
    metadata,
    required,
)

# The ingestion replicas. Each holds the cameras that name it until its lease runs out.
pullers = Table(
    "pullers",
    metadata,
    Column("name", Text, primary_key=True),
    required("leased_until", BigInteger),
    # It rises to have every replica look at the cameras again.
    Column("changes", BigInteger, nullable=False, server_default="0"),
)

frames = Table(
    "frames",
    metadata,
    id_column(),
    required("camera_id", BigInteger),
    required("captured_at", BigInteger),
    required("arrived_at", BigInteger),
    required("digest", LargeBinary),
    # These three tell a frozen camera; see `Frame`.
    Column("look", BigInteger, key="fingerprint", nullable=False),
    required("still_since", BigInteger),
    required("repeated", Boolean),
    required("has_picture", Boolean),
    UniqueConstraint("camera_id", "captured_at", name="frames_identity"),
    index_where("frames_with_pictures", "has_picture = true", "arrived_at"),
)

# One row.
expiry_clock = Table(
    "expiry_clock",
    metadata,
    # The time up to which pictures have aged. It follows the clock, but never jumps ahead.
    required("reached", BigInteger),
    # Frames that were captured before it may have been deleted, as the operator asked.
    Column("forgotten_before", BigInteger, nullable=False, server_default="0"),
)

# The frames that have no live result yet.
backlog = Table(
    "backlog",
    metadata,
    key_column("frame_id"),
    required("farm_id", BigInteger),
    required("species", Text),
    required("late", Boolean),
    required("turn", BigInteger),
    required("leased_until", BigInteger),
    required("attempts", Integer),
    Index("backlog_order", "species", "late", "turn", "frame_id"),
    Index("backlog_of_farm", "farm_id", "species", "late", "turn"),
)

# The scale of a camera's animals, as its newest counted frame left it.
camera_memories = Table(
    "camera_memories",
    metadata,
    key_column("camera_id"),
    required("captured_at", BigInteger),
    required("model_id", BigInteger),
    Column("scale", Integer),
    required("searched_at", BigInteger),
)

results = Table(
    "results",
    metadata,
    key_column("frame_id"),
    key_column("pass_id"),
    required("status", Text),
    Column("reason", Text),
    Column("count", Integer),
    required("model", Text),
    required("options", JSON),
    # The boxes or the density map, for as long as there is a picture to draw them on.
    Column("marks", LargeBinary),
    Column("low", Integer),
    Column("high", Integer),
)

# A result's share for each view that was in force. `animals` is null where it has no count.
counts = Table(
    "counts",
    metadata,
    key_column("pen_id"),
    key_column("captured_at"),
    key_column("view_id"),
    key_column("pass_id"),
    required("frame_id", BigInteger),
    Column("animals", Integer),
    # `animals` before rounding. It is null in rows from before revision 4.
    Column("fractional", Double),
    # Its 90% range. It is null in rows from before revision 5.
    Column("low", Integer),
    Column("high", Integer),
    # The pigs that are probably hidden behind those.
    Column("hidden", Double),
    index_where("counts_of_view", "animals IS NOT NULL", "view_id", "captured_at"),
    sqlite_with_rowid=False,
)

# Old rows of `frames`, `results` and `counts`; see store.packs.
packs = Table(
    "packs",
    metadata,
    key_column("camera_id"),
    key_column("hour"),
    key_column("id"),  # The lowest of its frames'.
    required("frames", Integer),
    # When its last picture arrived. It is null once the pictures have expired, as `marks` is.
    Column("arrived_at", BigInteger),
    required("content", LargeBinary),
    Column("marks", LargeBinary),
    index_where("packs_with_pictures", "arrived_at IS NOT NULL", "arrived_at"),
    postgresql_partition_by="RANGE (hour)",
)

# The packs in which a view has counts.
view_packs = Table(
    "view_packs",
    metadata,
    key_column("pen_id"),
    key_column("hour"),
    key_column("view_id"),
    key_column("id"),
    required("camera_id", BigInteger),
    # The time of its last usable count, and whether that holds however recounts are switched.
    Column("last_usable", BigInteger),
    required("is_certain", Boolean),
    index_where("view_packs_usable", "last_usable IS NOT NULL", "view_id", "hour"),
    sqlite_with_rowid=False,
)
