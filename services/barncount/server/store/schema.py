"""The tables. Times are microseconds in UTC. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

LIVE = 0
"""The pass in which a frame is first counted. Any other pass is a recount's id."""
EVERY = 0
"""Stands for all farms or all cameras, in a column that holds the id of one."""

metadata = MetaData()
_Id = BigInteger().with_variant(Integer, "sqlite")  # Only INTEGER counts up by itself there.


def _id() -> Column[int]:
    return Column("id", _Id, primary_key=True)


def _required(name: str, kind: Any, *rest: Any) -> Column[Any]:
    return Column(name, kind, *rest, nullable=False)


def _key(name: str) -> Column[int]:
    return Column(name, BigInteger, primary_key=True, autoincrement=False)


def _index_where(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


# An id below 0 is that of a short-lived key, for a training run or a recount's chunk.
keys = Table(
    "keys",
    metadata,
    _id(),
    _required("digest", LargeBinary),
    _required("label", Text),
    _required("role", Text),
    Column("farms", JSON(none_as_null=True)),
    _required("created_at", BigInteger),
    Column("revoked_at", BigInteger),
    UniqueConstraint("digest", name="keys_digest"),
)

farms = Table(
    "farms",
    metadata,
    _id(),
    _required("name", Text),
    _required("time_zone", Text),
    UniqueConstraint("name", name="farms_name"),
)

# Pens and cameras are never deleted, so no id is reused and their history stays.
pens = Table(
    "pens",
    metadata,
    _id(),
    _required("farm_id", BigInteger, ForeignKey("farms.id")),
    _required("name", Text),
    _required("species", Text),
    Column("floor_area_m2", Double),
    Column("expected_count", Integer),
    _required("window_seconds", Integer),
    _required("removed", Boolean),
    Column("alert_after_seconds", Integer, nullable=False, server_default="21600"),
    Column("counting_hours", Text, nullable=False, server_default=""),
    Column("mean_weight_kg", Double),
    Column("max_kg_per_m2", Double),
    Column("min_m2_per_animal", Double),
    # Derived: the book's last balance, and the last hand count beside the camera's.
    Column("booked", Integer),
    Column("by_hand", Integer),
    Column("by_camera", Integer),
    Column("hand_counted_at", BigInteger),
    # Its latest pause.
    Column("paused_since", BigInteger),
    Column("paused_until", BigInteger),
    UniqueConstraint("farm_id", "name", name="pens_name"),
)

cameras = Table(
    "cameras",
    metadata,
    _id(),
    _required("farm_id", BigInteger, ForeignKey("farms.id")),
    _required("name", Text),
    Column("sealed_url", Text),
    _required("every_seconds", Double),
    _required("revision", Integer),
    _required("removed", Boolean),
    Column("puller", Text),
    Column("fault", Text),
    # What its gateway last reported.
    Column("reported_at", BigInteger),
    Column("clock_error", BigInteger),
    # Why and when a frame was last refused.
    Column("refusal", Text),
    Column("refused_at", BigInteger),
    # The latest span in which frames were pulled and could not be stored.
    Column("gap_frames", BigInteger),
    Column("gap_first", BigInteger),
    Column("gap_last", BigInteger),
    Column("handheld", Boolean),
    UniqueConstraint("farm_id", "name", name="cameras_name"),
)

# The scale of a camera's animals, as its newest counted frame left it.
camera_memories = Table(
    "camera_memories",
    metadata,
    _key("camera_id"),
    _required("captured_at", BigInteger),
    _required("model_id", BigInteger),
    Column("scale", Integer),
    _required("searched_at", BigInteger),
)

# Whether a camera shows its usual view; see `Sight`.
sights = Table(
    "sights",
    metadata,
    _key("camera_id"),
    _required("checked_at", BigInteger),
    _required("steady_at", BigInteger),
    _required("in_colour", Boolean),
    _required("clarity", Double),
    _required("animals", Integer),
    _required("astray_since", BigInteger),
    _required("astray_until", BigInteger),
    Column("motion", JSON(none_as_null=True)),
)

# That view as a small grey JPEG, by day and in infrared.
reference_pictures = Table(
    "reference_pictures",
    metadata,
    _key("camera_id"),
    Column("in_colour", Boolean, primary_key=True),
    _required("taken_at", BigInteger),
    _required("picture", LargeBinary),
)

second_opinions = Table(
    "second_opinions",
    metadata,
    _key("camera_id"),
    _required("species", Text),
    # The model and the views that are judged. With another of either, it starts afresh.
    _required("model", Text),
    _required("view_ids", Text),
    # The next round takes frames captured after the first time, once one reaches the second.
    _required("judged_until", BigInteger),
    _required("due_at", BigInteger),
    # Set while a round waits. A replica that takes the round moves it ahead, as its lease.
    Column("wanted_at", BigInteger),
    Column("opinions", JSON(none_as_null=True)),
    # The thorough model's result for the last frame on which the two disagreed.
    Column("shown_at", BigInteger),
    Column("shown", JSON(none_as_null=True)),
    Column("marks", LargeBinary),
    _index_where("second_opinions_wanted", "wanted_at IS NOT NULL", "species", "wanted_at"),
)

# The last week of a verified pen: each hour's mean live count, as a share of the book's number.
hourly_shares = Table(
    "hourly_shares", metadata, _key("pen_id"), _key("start"), Column("share", Double)
)

trust_changes = Table(
    "trust_changes", metadata, _key("pen_id"), _key("since"), _required("level", Text)
)

# The ingestion replicas. Each holds the cameras that name it until its lease runs out.
pullers = Table(
    "pullers",
    metadata,
    Column("name", Text, primary_key=True),
    _required("leased_until", BigInteger),
)

views = Table(
    "views",
    metadata,
    _id(),
    _required("camera_id", BigInteger, ForeignKey("cameras.id")),
    _required("pen_id", BigInteger, ForeignKey("pens.id")),
    _required("revision", Integer),
    _required("species", Text),
    _required("zone", JSON),
    _required("floor", Text),
    Column("floor_area_m2", Double),
    Column("pen_area_m2", Double),
    _required("since", BigInteger),
    _required("until", BigInteger),
    Index("views_of_camera", "camera_id"),
    Index("views_of_pen", "pen_id"),
)

frames = Table(
    "frames",
    metadata,
    _id(),
    _required("camera_id", BigInteger),
    _required("captured_at", BigInteger),
    _required("arrived_at", BigInteger),
    _required("digest", LargeBinary),
    # These three tell a frozen camera; see `Frame`.
    Column("look", BigInteger, key="fingerprint", nullable=False),
    _required("still_since", BigInteger),
    _required("repeated", Boolean),
    _required("has_picture", Boolean),
    UniqueConstraint("camera_id", "captured_at", name="frames_identity"),
    _index_where("frames_with_pictures", "has_picture = true", "arrived_at"),
)

# One row: the time up to which pictures have aged. It follows the clock, but never jumps ahead.
expiry_clock = Table("expiry_clock", metadata, _required("reached", BigInteger))

# The frames that have no live result yet.
backlog = Table(
    "backlog",
    metadata,
    _key("frame_id"),
    _required("farm_id", BigInteger),
    _required("species", Text),
    _required("late", Boolean),
    _required("turn", BigInteger),
    _required("leased_until", BigInteger),
    _required("attempts", Integer),
    Index("backlog_order", "species", "late", "turn", "frame_id"),
    Index("backlog_of_farm", "farm_id", "species", "late", "turn"),
)

results = Table(
    "results",
    metadata,
    _key("frame_id"),
    _key("pass_id"),
    _required("status", Text),
    Column("reason", Text),
    Column("count", Integer),
    _required("model", Text),
    _required("options", JSON),
    # The boxes or the density map, for as long as there is a picture to draw them on.
    Column("marks", LargeBinary),
    Column("low", Integer),
    Column("high", Integer),
)

# A result's share for each view that was in force. `animals` is null where it has no count.
counts = Table(
    "counts",
    metadata,
    _key("pen_id"),
    _key("captured_at"),
    _key("view_id"),
    _key("pass_id"),
    _required("frame_id", BigInteger),
    Column("animals", Integer),
    # `animals` before rounding. It is null in rows from before revision 4.
    Column("fractional", Double),
    # Its 90% range. It is null in rows from before revision 5.
    Column("low", Integer),
    Column("high", Integer),
    # The pigs that are probably hidden behind those.
    Column("hidden", Double),
    _index_where("counts_of_view", "animals IS NOT NULL", "view_id", "captured_at"),
    sqlite_with_rowid=False,
)

# Quarters of an hour whose counts are not yet in `hours`. Every time zone's hours start on one.
changes = Table(
    "changes", metadata, _key("pen_id"), _key("quarter"), _required("version", BigInteger)
)

hours = Table(
    "hours",
    metadata,
    _key("pen_id"),
    _key("start"),
    _required("animals", Integer),
    _required("low", Integer),
    _required("high", Integer),
    _required("frames", Integer),
    _required("extrapolated", Boolean),
    _required("models", JSON),
    sqlite_with_rowid=False,
)

# A version exists once it is `ready`. Until then its row only reserves its number.
models = Table(
    "models",
    metadata,
    _id(),
    _required("farm_id", BigInteger),
    _required("name", Text),
    _required("version", Integer),
    _required("species", Text),
    _required("shared", Boolean),
    _required("ready", Boolean),
    _required("record", JSON),
    _required("digests", JSON),
    _required("verdict", JSON),
    _required("created_at", BigInteger),
    UniqueConstraint("farm_id", "name", "version", name="models_label"),
    sqlite_autoincrement=True,
)

# Each target's newest row is in force, and a rollback deletes it.
promotions = Table(
    "promotions",
    metadata,
    _id(),
    _required("farm_id", BigInteger),
    _required("camera_id", BigInteger),
    _required("species", Text),
    _required("model_id", BigInteger, ForeignKey("models.id")),
    _required("made_at", BigInteger),
    Index("promotions_of_farm", "farm_id"),
)

datasets = Table(
    "datasets",
    metadata,
    _required("farm_id", BigInteger, ForeignKey("farms.id")),
    _required("name", Text),
    _required("message", JSON),
    _required("digest", Text),
    _required("key", Text),
    UniqueConstraint("farm_id", "name", name="datasets_name"),
)


def _task_columns(table: str) -> list[Any]:
    return [
        _id(),
        _required("farm_id", BigInteger, ForeignKey("farms.id")),
        _required("request_id", Text),
        _required("spec", JSON),
        _required("state", Text),
        _required("message", Text),
        _required("created_at", BigInteger),
        UniqueConstraint("farm_id", "request_id", name=f"{table}_request"),
        Index(f"{table}_by_state", "state"),
    ]


runs = Table(
    "runs",
    metadata,
    *_task_columns("runs"),
    _required("dataset_key", Text),
    Column("parent_id", BigInteger),
    _required("progress", Double),
    _required("leased_until", BigInteger),
    # The attempt that holds it: its key, and its Kubernetes Job.
    Column("key_id", BigInteger),
    Column("job", Text),
    Column("model_id", BigInteger),
    _required("promoted_to", JSON),
)

recounts = Table(
    "recounts",
    metadata,
    *_task_columns("recounts"),
    Column("pen_id", BigInteger),
    _required("start", BigInteger),
    _required("end", BigInteger),
    _required("last_frame_id", BigInteger),
    _required("active", Boolean),
    _required("frames", BigInteger),
    _required("frames_done", BigInteger),
    _required("frames_without_picture", BigInteger),
)

# A stretch of one camera's frames with its views and models fixed. Chunks are cut from its start.
stretches = Table(
    "stretches",
    metadata,
    _id(),
    _required("recount_id", BigInteger, ForeignKey("recounts.id")),
    _required("camera_id", BigInteger),
    _required("start", BigInteger),
    _required("end", BigInteger),
    _required("view_ids", JSON),
    _required("model_ids", JSON),
    Index("stretches_of_recount", "recount_id"),
)

# The chunks that have no results yet. `key_id` is that of the worker that holds one.
chunks = Table(
    "chunks",
    metadata,
    _id(),
    _required("recount_id", BigInteger, ForeignKey("recounts.id")),
    _required("stretch_id", BigInteger, ForeignKey("stretches.id")),
    _required("frame_ids", JSON),
    _required("leased_until", BigInteger),
    _required("attempts", Integer),
    Column("key_id", BigInteger),
    sqlite_autoincrement=True,
)

# What a recount has touched, so that switching it need not read its counts.
recounted = Table(
    "recounted",
    metadata,
    _key("recount_id"),
    _key("pen_id"),
    _key("quarter"),
    _required("frames", Integer),
    _required("without_picture", Integer),
)

# The oldest revision whose release can run on this database. A migration that only adds tables or
# nullable columns doesn't raise it.
compatibility = Table("compatibility", metadata, _required("oldest_revision", Integer))

entries = Table(
    "entries",
    metadata,
    _id(),
    _required("pen_id", BigInteger, ForeignKey("pens.id")),
    _required("at", BigInteger),
    _required("kind", Text),
    Column("animals", Integer),
    Column("other_pen_id", BigInteger),
    _required("note", Text),
    _required("request_id", Text),
    Column("balance", Integer),
    UniqueConstraint("pen_id", "request_id", name="entries_request"),
    sqlite_autoincrement=True,
)

# When each farm is next checked for alerts.
watches = Table("watches", metadata, _key("farm_id"), _required("due_at", BigInteger))

# A row without `opened_at` is a condition that hasn't lasted long enough yet, and is not shown.
alerts = Table(
    "alerts",
    metadata,
    _id(),
    _required("farm_id", BigInteger, ForeignKey("farms.id")),
    _required("kind", Text),
    _required("subject", Text),
    _required("message", Text),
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

webhooks = Table(
    "webhooks",
    metadata,
    _id(),
    _required("farm_id", BigInteger, ForeignKey("farms.id")),
    _required("origin", Text),
    _required("sealed_url", Text),
    _required("sealed_secret", Text),
    _required("fault", Text),
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    _id(),
    _required("webhook_id", BigInteger, ForeignKey("webhooks.id", ondelete="CASCADE")),
    _required("event_id", Text),
    _required("body", Text),
    _required("attempts", Integer),
    _required("due_at", BigInteger),
    sqlite_autoincrement=True,
)
