"""Pictures expire some days after they arrive. Counts stay, and so do pictures to be counted."""

import time

from sqlalchemy import Connection, exists, func, select, text, update

from barncount.domain.times import DAY, HOUR, SECOND, Micros, now
from barncount.server.store.chunks import FRAME_IN_A_RECOUNT, in_a_recount
from barncount.server.store.database import Database
from barncount.server.store.frames import PICTURES, Frame, day_folder
from barncount.server.store.objects import Objects
from barncount.server.store.packs import PACK, Pack, drop_pictures
from barncount.server.store.schema.frames import backlog, expiry_clock, frames, packs, results

REST_SECONDS = 60
_AT_ONCE, _PACKS_AT_ONCE = 500, 4
_CATCH_UP = 10
_KEPT = text("has_picture = true")  # Spelt as its index is, or SQLite won't use that.
_PACK_IN_A_RECOUNT = in_a_recount(packs.c.camera_id, packs.c.hour, packs.c.hour + HOUR - 1)


class Expiry:
    """Pictures age at most ten times as fast as real time passes, whatever the clock says.

    So a clock that is a year ahead for a minute makes them expire only ten minutes early.
    """

    def __init__(self, database: Database, objects: Objects, kept_for: Micros) -> None:
        self._database, self._objects, self._kept_for = database, objects, kept_for
        self._last_step = time.monotonic() - REST_SECONDS

    def pass_turn(self) -> bool:
        """Another replica has moved the clock on meanwhile, so this time is not made up for."""
        self._last_step = time.monotonic()
        return False

    def step(self) -> bool:
        """Returns whether more are due."""
        started = time.monotonic()
        with self._database.read() as connection:
            reached = connection.scalars(select(expiry_clock.c.reached)).one()
            oldest = _oldest_arrival(connection)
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
    due = select(frames).where(_KEPT, frames.c.arrived_at < cutoff, ~waiting, ~FRAME_IN_A_RECOUNT)
    with database.read() as connection:
        expired = [Frame(*row) for row in connection.execute(due.limit(_AT_ONCE))]
        old = select(*PACK).where(packs.c.arrived_at < cutoff, ~_PACK_IN_A_RECOUNT)
        opened = [Pack.of(row) for row in connection.execute(old.limit(_PACKS_AT_ONCE))]
        oldest = _oldest_arrival(connection)
    if expired or opened:
        packed = [Frame(**row) for pack in opened for row in pack.rows(frames)]
        objects.delete([frame.key for frame in expired + packed if frame.has_picture])
        ids = [frame.id for frame in expired]
        with database.write() as connection:
            connection.execute(update(frames).where(frames.c.id.in_(ids)).values(has_picture=False))
            connection.execute(
                update(results).where(results.c.frame_id.in_(ids)).values(marks=None)
            )
            for pack in opened:
                drop_pictures(connection, pack)
        return True
    # A crash between a picture and its row leaves a picture that no row names.
    for day in objects.folders(PICTURES):
        if day < day_folder(min(cutoff, oldest) - DAY):
            objects.delete_folder(f"{PICTURES}/{day}")
    return False


def _oldest_arrival(connection: Connection) -> Micros:
    """Of the pictures that are kept. A pack's came up to two hours before the time that it has."""
    oldest = (
        select(func.min(frames.c.arrived_at)).where(_KEPT),
        select(func.min(packs.c.arrived_at)).where(packs.c.arrived_at.is_not(None)),
    )
    return min(connection.scalar(query) or now() for query in oldest)
