"""Recounts, and switching history to one and back."""

from sqlalchemy import Connection, literal, select

from barncount.server.store.database import upsert
from barncount.server.store.schema.history import changes
from barncount.server.store.schema.tasks import recounted, recounts
from barncount.server.store.tasks import Task, Tasks

RECOUNTS = Tasks(recounts, "recount")


def switch(connection: Connection, recount: Task, active: bool) -> set[int]:
    """One flag switches every frame, and the hours are marked to follow. Returns the pens."""
    RECOUNTS.change(connection, recount, active=active)
    touched = select(recounted.c.pen_id, recounted.c.quarter, literal(1))
    touched = touched.filter_by(recount_id=recount.id).order_by("pen_id", "quarter")
    marks = upsert(connection, changes).from_select(["pen_id", "quarter", "version"], touched)
    connection.execute(
        marks.on_conflict_do_update(
            index_elements=["pen_id", "quarter"], set_={"version": changes.c.version + 1}
        )
    )
    pens = select(recounted.c.pen_id).filter_by(recount_id=recount.id).distinct()
    return set(connection.scalars(pens))
