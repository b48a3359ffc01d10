"""Pictures expire some days after they arrive. Counts stay, and so do pictures to be counted."""

import time

from sqlalchemy import exists, func, select, text, update

from barncount.domain.times import DAY, SECOND, Micros, now
from barncount.server.store.database import Database
from barncount.server.store.frames import PICTURES, Frame, day_folder
from barncount.server.store.objects import Objects
from barncount.server.store.schema.frames import backlog, expiry_clock, frames, results
from barncount.server.store.schema.tasks import recounts, stretches
from barncount.server.store.tasks import OPEN

REST_SECONDS = 60
_AT_ONCE = 500
_CATCH_UP = 10
_KEPT = text("has_picture = true")  # Spelt as its index is, or SQLite won't use that.
_OLDEST = select(func.min(frames.c.arrived_at)).where(_KEPT)
_IN_A_RECOUNT = exists().where(
    recounts.c.state.in_(OPEN),
    frames.c.captured_at.between(recounts.c.start, recounts.c.end - 1),
    stretches.c.recount_id == recounts.c.id,
    stretches.c.camera_id == frames.c.camera_id,
)


class Expiry:
    """Pictures age at most ten times as fast as real time passes, whatever the clock says.

    So a clock that is a year ahead for a minute makes them expire only ten minutes early.
    """

    def __init__(self, database: Database, objects: Objects, kept_for: Micros) -> None:
        self._database, self._objects, self._kept_for = database, objects, kept_for
        self._last_step = time.monotonic() - REST_SECONDS

    def step(self) -> bool:
        """Returns whether more are due."""
        started = time.monotonic()
        with self._database.read() as connection:
            reached = connection.scalars(select(expiry_clock.c.reached)).one()
            oldest = connection.scalar(_OLDEST) or now()
        # It may skip the time before the oldest picture arrived, as none expires by that.
        passed = int((started - self._last_step) * SECOND)
        moment = min(now(), max(reached, oldest) + _CATCH_UP * passed)
        # Deleting comes first, since on a full disk nothing else can be written.
        more = expire_pictures(self._database, self._objects, moment - self._kept_for)
        with self._database.write() as connection:
            connection.execute(update(expiry_clock).values(reached=moment))
        self._last_step = started
        return more


def expire_pictures(database: Database, objects: Objects, cutoff: Micros) -> bool:
    """Delete some of those that arrived before the cutoff. Returns whether it found any."""
    waiting = exists().where(backlog.c.frame_id == frames.c.id)
    due = select(frames).where(_KEPT, frames.c.arrived_at < cutoff, ~waiting, ~_IN_A_RECOUNT)
    with database.read() as connection:
        expired = [Frame(*row) for row in connection.execute(due.limit(_AT_ONCE))]
        oldest = connection.scalar(_OLDEST)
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
