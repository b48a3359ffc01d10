"""Where a house's birds are, and how much they move."""

from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Table

from barncount.server.store.schema.columns import key_column, metadata, required

# Sums over the frames that were sampled in one of the farm's hours; see `Sums`.
floor_hours = Table(
    "floor_hours",
    metadata,
    key_column("view_id"),
    key_column("start"),
    *(required(name, Integer) for name in ("frames", "rated", "pairs")),
    *(required(name, Double) for name in ("birds", "evenness", "activity")),
    # The pen's at that time, as broilers grow by the day.
    Column("mean_weight_kg", Double),
    required("grid", LargeBinary),
    required("peaks", LargeBinary),
)

# The last frame that was sampled, for activity, and the last few minutes' maps, for crowding.
floor_minutes = Table(
    "floor_minutes",
    metadata,
    key_column("view_id"),
    required("sampled_at", BigInteger),
    Column("density", LargeBinary),
    Column("minutes", LargeBinary),
)
