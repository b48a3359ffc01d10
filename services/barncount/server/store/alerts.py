"""Alerts as rows, and when each farm is next checked."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, func, select

from barncount.server.store.database import upsert
from barncount.server.store.schema.alerts import alerts, watches
from barncount.server.store.schema.farms import farms

AlertRow: TypeAlias = Row[*tuple[Any, ...]]
"""With its farm's name as `farm`."""
_KIND = func.coalesce(alerts.c.newer_kind, alerts.c.kind).label("kind")
_ALERTS = (
    select(*(column for column in alerts.c if column is not alerts.c.kind), _KIND)
    .add_columns(farms.c.name.label("farm"))
    .join(farms)
    .order_by(alerts.c.id.desc())
)


def check_soon(connection: Connection, farm_id: int) -> None:
    soon = upsert(connection, watches).values(farm_id=farm_id, due_at=0)
    connection.execute(soon.on_conflict_do_update(index_elements=["farm_id"], set_={"due_at": 0}))


def alerts_where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> Sequence[AlertRow]:
    return connection.execute(_ALERTS.where(*conditions).limit(limit)).all()


def unresolved(connection: Connection, farm_id: int) -> Sequence[AlertRow]:
    """With the conditions that have not yet lasted long enough to open an alert."""
    return alerts_where(connection, alerts.c.farm_id == farm_id, alerts.c.resolved_at.is_(None))
