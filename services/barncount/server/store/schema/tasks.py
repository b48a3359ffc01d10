"""Training runs and recounts."""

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
    Table,
    Text,
    UniqueConstraint,
)

from barncount.server.store.schema.columns import (
    id_column,
    key_column,
    metadata,
    required,
)


def _task_columns(table: str) -> list[Any]:
    return [
        id_column(),
        required("farm_id", BigInteger, ForeignKey("farms.id")),
        required("request_id", Text),
        required("spec", JSON),
        required("state", Text),
        required("message", Text),
        required("created_at", BigInteger),
        UniqueConstraint("farm_id", "request_id", name=f"{table}_request"),
        Index(f"{table}_by_state", "state"),
    ]


runs = Table(
    "runs",
    metadata,
    *_task_columns("runs"),
    required("dataset_key", Text),
    Column("parent_id", BigInteger),
    required("progress", Double),
    required("leased_until", BigInteger),
    # The attempt that holds it: its key, and its Kubernetes Job.
    Column("key_id", BigInteger),
    Column("job", Text),
    Column("model_id", BigInteger),
    required("promoted_to", JSON),
)

recounts = Table(
    "recounts",
    metadata,
    *_task_columns("recounts"),
    Column("pen_id", BigInteger),
    required("start", BigInteger),
    required("end", BigInteger),
    required("last_frame_id", BigInteger),
    required("active", Boolean),
    required("frames", BigInteger),
    required("frames_done", BigInteger),
    required("frames_without_picture", BigInteger),
)

# A stretch of one camera's frames with its views and models fixed. Chunks are cut from its start.
stretches = Table(
    "stretches",
    metadata,
    id_column(),
    required("recount_id", BigInteger, ForeignKey("recounts.id")),
    required("camera_id", BigInteger),
    required("start", BigInteger),
    required("end", BigInteger),
    required("view_ids", JSON),
    required("model_ids", JSON),
    Index("stretches_of_recount", "recount_id"),
)

# The chunks that have no results yet. `key_id` is that of the worker that holds one.
chunks = Table(
    "chunks",
    metadata,
    id_column(),
    required("recount_id", BigInteger, ForeignKey("recounts.id")),
    required("stretch_id", BigInteger, ForeignKey("stretches.id")),
    required("frame_ids", JSON),
    required("leased_until", BigInteger),
    required("attempts", Integer),
    Column("key_id", BigInteger),
    sqlite_autoincrement=True,
)

# What a recount has touched, so that switching it need not read its counts.
recounted = Table(
    "recounted",
    metadata,
    key_column("recount_id"),
    key_column("pen_id"),
    key_column("quarter"),
    required("frames", Integer),
    required("without_picture", Integer),
)
