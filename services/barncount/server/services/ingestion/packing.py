"""Pack each camera's old frames, and delete the packs that the operator no longer wants."""

import time

from sqlalchemy import Connection, exists, func, select, update

from barncount.domain.times import DAY, HOUR, Micros, now
from barncount.server.store import packs
from barncount.server.store.chunks import FRAME_AHEAD_OF_A_RECOUNT, frames_in_chunks
from barncount.server.store.database import Database
from barncount.server.store.frames import forgotten_before
from barncount.server.store.packs import PACK, Pack, hour_of
from barncount.server.store.schema.farms import cameras
from barncount.server.store.schema.frames import backlog, expiry_clock, frames
from barncount.server.store.schema.frames import packs as table
from barncount.server.store.schema.history import changes
from barncount.server.store.schema.tasks import recounts
from barncount.server.store.tasks import OPEN

PACKED_AFTER = 12 * HOUR
_NEWEST_STAY = 60  # Camera states, second opinions and gateways read only rows.
_FRAMES_A_PACK = 500
_ARRIVALS_A_PACK = 2 * HOUR  # Its pictures expire together, with the last of them.
_FORGOTTEN_A_ROUND = DAY


class Packer:
    """It goes round the cameras, and makes one pack at each step."""

    def __init__(self, database: Database, frames_kept_for: Micros | None) -> None:
        self._database, self._kept_for = database, frames_kept_for
        self._camera = 0

    def step(self) -> bool:
        """Returns whether its round goes on."""
        started = time.monotonic()
        with self._database.write() as connection:
            if self._kept_for and not self._camera:
                # By expiry's clock, which a wrong one moves only slowly.
                reached = connection.scalars(select(expiry_clock.c.reached)).one()
                _forget_before(connection, reached - self._kept_for)
            cutoff, forgotten = hour_of(now() - PACKED_AFTER), forgotten_before(connection)
            has_rows = exists().where(
                frames.c.camera_id == cameras.c.id, frames.c.captured_at < cutoff
            )
            unwanted = table.c.hour < forgotten, table.c.arrived_at.is_(None)
            has_packs = exists().where(table.c.camera_id == cameras.c.id, *unwanted)
            later = select(cameras.c.id).where(cameras.c.id >= self._camera, has_rows | has_packs)
            if not (camera := connection.scalar(later.order_by(cameras.c.id).limit(1))):
                self._camera = 0
                return False
            self._camera = camera + 1  # Beforehand, so that a fault holds up no other camera.
            packs.lock_camera(connection, camera)
            if ids := _next_pack(connection, camera, cutoff):
                packs.pack(connection, camera, ids)
            old = select(*PACK).filter_by(camera_id=camera).where(*unwanted).limit(24)
            for row in (removed := connection.execute(old).all()):
                packs.remove(connection, Pack.of(row))
        if ids or removed:
            self._camera = camera
        # Nobody waits for this, so frames get half the time.
        time.sleep(time.monotonic() - started)
        return True


def _next_pack(connection: Connection, camera_id: int, cutoff: Micros) -> list[int]:
    """The ids of its oldest frames that nothing else needs as rows."""
    own = select(frames.c.captured_at).filter_by(camera_id=camera_id)
    newest = own.order_by(frames.c.captured_at.desc()).offset(_NEWEST_STAY - 1).limit(1)
    due = own.add_columns(frames.c.id, frames.c.arrived_at).where(
        frames.c.captured_at < min(cutoff, hour_of(connection.scalar(newest) or 0)),
        frames.c.arrived_at < cutoff + HOUR,
        # SQLite would give the highest id to another frame, and recounts go by it.
        frames.c.id < connection.scalar(select(func.coalesce(func.max(frames.c.id), 0))),
        frames.c.id.not_in(frames_in_chunks(connection, camera_id)),
        ~exists().where(backlog.c.frame_id == frames.c.id),
        ~FRAME_AHEAD_OF_A_RECOUNT,
    )
    found = connection.execute(due.order_by(frames.c.captured_at).limit(_FRAMES_A_PACK)).all()
    in_hour = [row for row in found if hour_of(row.captured_at) == hour_of(found[0].captured_at)]
    first_arrival = min((row.arrived_at for row in in_hour), default=0)
    return [row.id for row in in_hour if row.arrived_at < first_arrival + _ARRIVALS_A_PACK]


def _forget_before(connection: Connection, moment: Micros) -> None:
    """Or before the first hour that still needs its counts for a rollup."""
    forgotten = forgotten_before(connection)
    if forgotten:  # Where no picture is kept, expiry's clock does follow one that jumps ahead.
        moment = min(moment, forgotten + _FORGOTTEN_A_ROUND)
    needs = (
        select(func.min(changes.c.quarter)).where(changes.c.quarter >= forgotten),
        select(func.min(frames.c.captured_at)).join(backlog, backlog.c.frame_id == frames.c.id),
        select(func.min(recounts.c.start)).where(recounts.c.state.in_(OPEN)),
    )
    # In one query, as a frame that leaves the backlog becomes a mark.
    needed = connection.execute(select(*(need.scalar_subquery() for need in needs))).one()
    # A farm's hour may start in the hour before, in UTC.
    until = hour_of(min([moment, *(each - HOUR for each in needed if each is not None)]))
    if until > forgotten:
        connection.execute(update(expiry_clock).values(forgotten_before=until))
