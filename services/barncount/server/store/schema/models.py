"""Model versions, and the datasets that they learn from."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from barncount.server.store.schema.columns import id_column, metadata, required

# A version exists once it is `ready`. Until then its row only reserves its number.
models = Table(
    "models",
    metadata,
    id_column(),
    required("farm_id", BigInteger),
    required("name", Text),
    required("version", Integer),
    required("species", Text),
    required("shared", Boolean),
    required("ready", Boolean),
    required("record", JSON),
    required("digests", JSON),
    required("verdict", JSON),
    required("created_at", BigInteger),
    UniqueConstraint("farm_id", "name", "version", name="models_label"),
    sqlite_autoincrement=True,
)

# Each target's newest row is in force, and a rollback deletes it.
promotions = Table(
    "promotions",
    metadata,
    id_column(),
    required("farm_id", BigInteger),
    required("camera_id", BigInteger),
    required("species", Text),
    required("model_id", BigInteger, ForeignKey("models.id")),
    required("made_at", BigInteger),
    Index("promotions_of_farm", "farm_id"),
)

datasets = Table(
    "datasets",
    metadata,
    required("farm_id", BigInteger, ForeignKey("farms.id")),
    required("name", Text),
    required("message", JSON),
    required("digest", Text),
    required("key", Text),
    UniqueConstraint("farm_id", "name", name="datasets_name"),
)
