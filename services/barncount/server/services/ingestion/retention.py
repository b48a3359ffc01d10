"""Pictures expire some days after they arrive. Counts stay, and so do pictures to be counted."""

from sqlalchemy import exists, func, select, text, update

from barncount.domain.times import DAY, Micros, now
from barncount.server.store.database import Database
from barncount.server.store.frames import PICTURES, Frame, day_folder
from barncount.server.store.objects import Objects
from barncount.server.store.schema import backlog, frames, recounts, results, stretches
from barncount.server.store.tasks import OPEN

_AT_ONCE = 500
_KEPT = text("has_picture = true")  # Spelt as its index is, or SQLite won't use that.
_IN_A_RECOUNT = exists().where(
    recounts.c.state.in_(OPEN),
    frames.c.captured_at.between(recounts.c.start, recounts.c.end - 1),
    stretches.c.recount_id == recounts.c.id,
    stretches.c.camera_id == frames.c.camera_id,
)


def expire_pictures(database: Database, objects: Objects, kept_for: Micros) -> bool:
    """Returns whether more are due."""
    cutoff = now() - kept_for
    waiting = exists().where(backlog.c.frame_id == frames.c.id)
    due = select(frames).where(_KEPT, frames.c.arrived_at < cutoff, ~waiting, ~_IN_A_RECOUNT)
    with database.read() as connection:
        expired = [Frame(*row) for row in connection.execute(due.limit(_AT_ONCE))]
        oldest = connection.scalar(select(func.min(frames.c.arrived_at)).where(_KEPT))
    if expired:
        objects.delete([frame.key for frame in expired])
        ids = [frame.id for frame in expired]
        with database.write() as connection:
            connection.execute(update(frames).where(frames.c.id.in_(ids)).values(has_picture=False))
            connection.execute(
                update(results).where(results.c.frame_id.in_(ids)).values(marks=None)
            )
        return True
    # A crash between a picture and its row leaves a picture that no row names.
    for day in objects.folders(PICTURES):
        if day < day_folder(min(cutoff, oldest or cutoff) - DAY):
            objects.delete_folder(f"{PICTURES}/{day}")
    return False
