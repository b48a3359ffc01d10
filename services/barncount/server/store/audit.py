"""The record of who changed what, and when. Nothing edits or deletes it."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from barncount.common.text import printable
from barncount.domain.access import Grant
from barncount.domain.times import now
from barncount.server.store.schema.access import audit
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.farms import farms


def note(connection: Connection, grant: Grant, farm_id: int, text: str) -> None:
    """Call it in the transaction that makes the change. `farm_id` may be `EVERY`.

    Write the text as "Removed pen 3". Whoever reads the farm sees it, so it must hold no secret.
    """
    row = {"farm_id": farm_id, "at": now(), "who": grant.who, "text": printable(text)}
    connection.execute(insert(audit), row)


def note_by_name(connection: Connection, grant: Grant, farm: str, text: str) -> None:
    """For `ALL_FARMS`, or a farm that doesn't exist yet, it is noted for the installation."""
    farm_id = connection.scalar(select(farms.c.id).filter_by(name=farm))
    note(connection, grant, farm_id or EVERY, text)


def events_before(
    connection: Connection, only: Collection[str] | None, before: int, limit: int
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Those of the farms named, or all. Each has its `farm` and `time_zone`, or None."""
    query = (
        select(audit, farms.c.name.label("farm"), farms.c.time_zone)
        .outerjoin(farms, farms.c.id == audit.c.farm_id)
        .where(audit.c.id < before)
        .order_by(audit.c.id.desc())
        .limit(limit)
    )
    return connection.execute(query if only is None else query.where(farms.c.name.in_(only))).all()
