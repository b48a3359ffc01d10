"""Alerts as rows, and when each farm is next checked."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, select

from barncount.server.store.database import upsert
from barncount.server.store.schema import alerts, farms, watches

AlertRow: TypeAlias = Row[*tuple[Any, ...]]
"""With its farm's name as `farm`."""


def check_soon(connection: Connection, farm_id: int) -> None:
    soon = upsert(connection, watches).values(farm_id=farm_id, due_at=0)
    connection.execute(soon.on_conflict_do_update(index_elements=["farm_id"], set_={"due_at": 0}))


def alerts_where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> Sequence[AlertRow]:
    query = select(alerts, farms.c.name.label("farm")).join(farms).where(*conditions)
    return connection.execute(query.order_by(alerts.c.id.desc()).limit(limit)).all()
