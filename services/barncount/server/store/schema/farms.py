"""The set-up: farms, pens, cameras, and their views."""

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
    UniqueConstraint,
)

from barncount.server.store.schema.columns import id_column, metadata, required

farms = Table(
    "farms",
    metadata,
    id_column(),
    required("name", Text),
    required("time_zone", Text),
    UniqueConstraint("name", name="farms_name"),
)

# Pens and cameras are never deleted, so no id is reused and their history stays.
pens = Table(
    "pens",
    metadata,
    id_column(),
    required("farm_id", BigInteger, ForeignKey("farms.id")),
    required("name", Text),
    required("species", Text),
    Column("floor_area_m2", Double),
    Column("expected_count", Integer),
    required("window_seconds", Integer),
    required("removed", Boolean),
    Column("alert_after_seconds", Integer, nullable=False, server_default="21600"),
    Column("counting_hours", Text, nullable=False, server_default=""),
    Column("mean_weight_kg", Double),
    Column("max_kg_per_m2", Double),
    Column("min_m2_per_animal", Double),
    Column("barn", Text, nullable=False, server_default=""),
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
    id_column(),
    required("farm_id", BigInteger, ForeignKey("farms.id")),
    required("name", Text),
    Column("sealed_url", Text),
    required("every_seconds", Double),
    required("revision", Integer),
    required("removed", Boolean),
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
    # What its corrected pictures are filed under, where a renaming made that differ from its name.
    Column("filed_as", Text),
    UniqueConstraint("farm_id", "name", name="cameras_name"),
)

views = Table(
    "views",
    metadata,
    id_column(),
    required("camera_id", BigInteger, ForeignKey("cameras.id")),
    required("pen_id", BigInteger, ForeignKey("pens.id")),
    required("revision", Integer),
    required("species", Text),
    required("zone", JSON),
    required("floor", Text),
    Column("floor_area_m2", Double),
    Column("pen_area_m2", Double),
    required("since", BigInteger),
    required("until", BigInteger),
    Column("rectangle", JSON(none_as_null=True)),
    Index("views_of_camera", "camera_id"),
    Index("views_of_pen", "pen_id"),
)
