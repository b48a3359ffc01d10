"""The tables. Times are microseconds in UTC. A change here needs a migration."""

from barncount.server.store.schema import (
    access,
    alerts,
    book,
    farms,
    frames,
    history,
    houses,
    models,
    revision,
    tasks,
    trust,
)
from barncount.server.store.schema.columns import metadata

__all__ = [
    "access",
    "alerts",
    "book",
    "farms",
    "frames",
    "history",
    "houses",
    "metadata",
    "models",
    "revision",
    "tasks",
    "trust",
]
