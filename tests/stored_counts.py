"""Counted frames written straight into the database, for more of them than a model could count."""

from contextlib import contextmanager

from sqlalchemy import Engine, event, func, insert, select

from barncount.domain.times import FOREVER
from barncount.server.store.hours import mark_changed
from barncount.server.store.schema.farms import cameras, farms, views
from barncount.server.store.schema.frames import counts, frames, results


def store_frames(database, farm, by_camera):
    """Each camera's name has capture times with the count in each of its views, or None if dark."""
    query = select(views, cameras.c.name).select_from(views.join(cameras).join(farms))
    query = query.where(farms.c.name == farm, views.c.until == FOREVER)
    rows = {frames: [], results: [], counts: []}
    with database.write() as connection:
        found = connection.execute(query).all()
        frame_id = max(2**40, connection.scalar(select(func.max(frames.c.id))) or 0)
        for camera, pairs in by_camera.items():
            own = [view for view in found if view.name == camera]
            for moment, animals in pairs:
                frame_id += 1
                rows[frames].append(_frame(frame_id, own[0].camera_id, moment))
                key = {"frame_id": frame_id, "pass_id": 0}
                rows[results].append(key | _result(animals))
                rows[counts] += [key | _count(view, moment, animals) for view in own]
        for table, own_rows in rows.items():
            connection.execute(insert(table), own_rows)
        mark_changed(connection, [(row["pen_id"], row["captured_at"]) for row in rows[counts]])


def _frame(frame_id, camera_id, moment):
    times = dict.fromkeys(("captured_at", "arrived_at", "still_since"), moment)
    rest = {"digest": b"", "fingerprint": frame_id, "repeated": False, "has_picture": False}
    return {"id": frame_id, "camera_id": camera_id} | times | rest


def _result(animals):
    status, reason = ("unusable", "too dark") if animals is None else ("counted", None)
    return {"status": status, "reason": reason, "count": animals, "model": "pig:2", "options": {}}


def _count(view, moment, animals):
    figures = dict.fromkeys(("animals", "fractional", "low", "high"), animals)
    return {"pen_id": view.pen_id, "view_id": view.id, "captured_at": moment} | figures


@contextmanager
def noting_queries():
    """Yields the list of statements that any database of this process runs meanwhile."""
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield statements
    finally:
        event.remove(Engine, "before_cursor_execute", note)
