"""A recount's frames, cut into short chunks as they are needed. Each is committed only once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from barncount.domain.times import Micros, now
from barncount.server.store.database import upsert
from barncount.server.store.frames import Frame
from barncount.server.store.hours import QUARTER
from barncount.server.store.keys import drop_task_key, task_key
from barncount.server.store.lookup import view_revisions
from barncount.server.store.packs import hour_of, lock_camera, unpack_next
from barncount.server.store.recounts import RECOUNTS
from barncount.server.store.results import Job, Outcome, insert_results, withheld_as_live
from barncount.server.store.schema.frames import frames
from barncount.server.store.schema.tasks import chunks, recounted, recounts, stretches
from barncount.server.store.tasks import OPEN, Task

CHUNK_FRAMES = 48


@dataclass(frozen=True)
class Chunk:
    id: int
    recount: Task
    jobs: list[Job]
    """One camera's frames, in order of capture."""
    model_ids: list[int]
    pen_ids: set[int]
    """Those whose history it replaces, which may have lost their view since."""
    key_id: int
    secret: str


def in_stretch(camera_id: int, start: Micros, end: Micros, last_id: int) -> ColumnElement[bool]:
    within = frames.c.captured_at.between(start, end - 1) & (frames.c.id <= last_id)
    return (frames.c.camera_id == camera_id) & within


def in_a_recount(
    camera_id: ColumnElement[int], first: ColumnElement[Micros], last: ColumnElement[Micros]
) -> ColumnElement[bool]:
    """Whether a recount that is under way covers some of that time."""
    return exists().where(
        recounts.c.state.in_(OPEN),
        recounts.c.start <= last,
        recounts.c.end > first,
        stretches.c.recount_id == recounts.c.id,
        stretches.c.camera_id == camera_id,
    )


FRAME_IN_A_RECOUNT = in_a_recount(frames.c.camera_id, frames.c.captured_at, frames.c.captured_at)
FRAME_AHEAD_OF_A_RECOUNT = FRAME_IN_A_RECOUNT.where(
    stretches.c.start < stretches.c.end,
    frames.c.captured_at.between(hour_of(stretches.c.start), stretches.c.end - 1),
)
"""What it has passed may be packed again, or it would turn years of packs into rows at once."""


def cut_chunk(connection: Connection, recount: Task) -> bool:
    """False where no frame is left."""
    uncut = select(stretches).filter_by(recount_id=recount.id)
    uncut = uncut.where(stretches.c.start < stretches.c.end).order_by(stretches.c.id).limit(1)
    while stretch := connection.execute(uncut).first():
        lock_camera(connection, stretch.camera_id)
        end = unpack_next(connection, stretch.camera_id, stretch.start, stretch.end)
        within = in_stretch(stretch.camera_id, stretch.start, end, recount.last_frame_id)
        query = select(frames.c.id, frames.c.captured_at).where(within).order_by("captured_at")
        found = connection.execute(query.limit(CHUNK_FRAMES)).all()
        start = found[-1].captured_at + 1 if found else end
        connection.execute(update(stretches).filter_by(id=stretch.id).values(start=start))
        if found:
            row = {"recount_id": recount.id, "stretch_id": stretch.id, "leased_until": 0}
            ids = [frame.id for frame in found]
            connection.execute(insert(chunks).values(**row, frame_ids=ids, attempts=0))
            return True
    return False


def frames_in_chunks(connection: Connection, camera_id: int) -> list[int]:
    """Those of stopped recounts too, which may be resumed."""
    query = select(chunks.c.frame_ids).join(stretches, stretches.c.id == chunks.c.stretch_id)
    found = connection.scalars(query.where(stretches.c.camera_id == camera_id))
    return [frame_id for ids in found for frame_id in ids]


def claim(connection: Connection, chunk_id: int, lease: Micros) -> Chunk | None:
    """None where it is done, held or no longer wanted, so a second message is harmless."""
    recount_id = connection.scalar(select(chunks.c.recount_id).filter_by(id=chunk_id))
    recount = RECOUNTS.by_id(connection, recount_id or 0, for_update=True)
    row = connection.execute(select(chunks).filter_by(id=chunk_id, key_id=None)).first()
    if row is None or recount is None or recount.state not in ("queued", "running"):
        return None
    key_id, secret = task_key(connection, "read", recount.farm)
    held = {"key_id": key_id, "leased_until": now() + lease, "attempts": row.attempts + 1}
    connection.execute(update(chunks).filter_by(id=chunk_id).values(held))
    if recount.state == "queued":
        recount = RECOUNTS.change(connection, recount, state="running")
    stretch = connection.execute(select(stretches).filter_by(id=row.stretch_id)).one()
    revisions = view_revisions(connection, "camera", [stretch.camera_id])[stretch.camera_id]
    views = [view for view in revisions if view.id in stretch.view_ids]
    own = select(frames).where(frames.c.id.in_(row.frame_ids))
    found = connection.execute(own.order_by("captured_at"))
    jobs = withheld_as_live(connection, [Job(Frame(*frame), views) for frame in found])
    then = [v for v in revisions if any(v.covers(job.frame.captured_at) for job in jobs)]
    pen_ids = {recount.pen_id} if recount.pen_id else {view.pen_id for view in views + then}
    return Chunk(chunk_id, recount, jobs, stretch.model_ids, pen_ids, key_id, secret)


def renew(connection: Connection, chunk: Chunk, lease: Micros) -> bool:
    held = update(chunks).filter_by(id=chunk.id, key_id=chunk.key_id)
    return bool(connection.execute(held.values(leased_until=now() + lease)).rowcount)


def let_go(connection: Connection, *conditions: ColumnElement[bool], **values: object) -> None:
    """Take chunks from their workers, whose keys end."""
    for key_id in connection.scalars(select(chunks.c.key_id).where(*conditions)).all():
        drop_task_key(connection, key_id)
    freed = {"key_id": None, "leased_until": 0, **values}
    connection.execute(update(chunks).where(*conditions).values(freed))


def finish(connection: Connection, chunk: Chunk, outcomes: Sequence[Outcome | None]) -> None:
    """An outcome is None where the picture is gone."""
    recount = RECOUNTS.find(connection, chunk.recount.farm, chunk.recount.id, for_update=True)
    if not connection.execute(delete(chunks).filter_by(id=chunk.id, key_id=chunk.key_id)).rowcount:
        return
    drop_task_key(connection, chunk.key_id)
    pairs = list(zip(chunk.jobs, outcomes, strict=True))
    done = [(job, outcome) for job, outcome in pairs if outcome]
    insert_results(connection, recount.id, done)
    RECOUNTS.change(
        connection,
        recount,
        frames_done=recount.frames_done + len(pairs),
        frames_without_picture=recount.frames_without_picture + len(pairs) - len(done),
    )
    tally = Counter((job.frame.captured_at // QUARTER, bool(outcome)) for job, outcome in pairs)
    rows = [
        {
            "recount_id": recount.id,
            "pen_id": pen_id,
            "quarter": quarter * QUARTER,
            "frames": tally[quarter, True],
            "without_picture": tally[quarter, False],
        }
        for pen_id in chunk.pen_ids
        for quarter in {quarter for quarter, _ in tally}
    ]
    new = upsert(connection, recounted)
    sums = {name: recounted.c[name] + new.excluded[name] for name in ("frames", "without_picture")}
    connection.execute(
        new.on_conflict_do_update(index_elements=recounted.primary_key, set_=sums), rows
    )
