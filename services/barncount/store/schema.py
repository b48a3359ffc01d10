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
"""The pass in which a frame is first counted."""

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
    UniqueConstraint("farm_id", "name", name="cameras_name"),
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
    # Signs of a frozen camera: its look, since when it has had that, and the last frame's bytes.
    _required("look", BigInteger),
    _required("still_since", BigInteger),
    _required("repeated", Boolean),
    _required("has_picture", Boolean),
    UniqueConstraint("camera_id", "captured_at", name="frames_identity"),
    _index_where("frames_with_pictures", "has_picture = true", "arrived_at"),
)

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
    _index_where("counts_of_view", "animals IS NOT NULL", "view_id", "captured_at"),
    sqlite_with_rowid=False,
)

# Quarters of an hour with counts that `hours` doesn't have yet. They fit any time zone's hours.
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
