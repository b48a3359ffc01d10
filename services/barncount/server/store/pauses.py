"""Each pen's latest pause."""

from collections.abc import Collection

from sqlalchemy import Connection, select, update

from barncount.domain.pauses import Pause
from barncount.server.store.bulk import among
from barncount.server.store.schema.farms import pens


def pauses_of(connection: Connection, pen_ids: Collection[int]) -> dict[int, Pause]:
    """Only of the pens that have had one."""
    query = select(pens.c.id, pens.c.paused_since, pens.c.paused_until)
    rows = connection.execute(
        query.where(among(pens.c.id), pens.c.paused_until > 0), {"ids": pen_ids}
    )
    return {pen_id: Pause(since, until) for pen_id, since, until in rows}


def set_pause(connection: Connection, pen_id: int, pause: Pause) -> None:
    span = {"paused_since": pause.since, "paused_until": pause.until}
    connection.execute(update(pens).filter_by(id=pen_id).values(span))
