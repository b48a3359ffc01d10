"""What counting made of a frame. The first result to be written stands."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from barncount.herd.views import ViewRevision
from barncount.store.frames import Frame
from barncount.store.hours import mark_changed
from barncount.store.schema import LIVE, backlog, counts, frames, results
from barncount.vision.arrays import Floats

Status = Literal["counted", "unusable", "set_aside"]


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    count: int | None = None
    by_view: dict[int, int | None] = field(default_factory=dict)
    marks: bytes | None = None


@dataclass(frozen=True)
class Job:
    frame: Frame
    views: list[ViewRevision]
    """Those in force at its capture time."""


def record_results(
    connection: Connection,
    done: Sequence[tuple[Job, Outcome]],
    model: str,
    options: dict[str, float],
) -> set[int]:
    """Take the frames off the backlog, and return the pens that changed."""
    finish = delete(backlog).where(backlog.c.frame_id.in_([job.frame.id for job, _ in done]))
    ours = set(connection.scalars(finish.returning(backlog.c.frame_id)))
    result_rows, count_rows = [], []
    for job, outcome in done:
        if job.frame.id in ours:
            key = {"frame_id": job.frame.id, "pass_id": LIVE}
            found = {
                name: getattr(outcome, name) for name in ("status", "reason", "count", "marks")
            }
            result_rows.append(key | found | {"model": model, "options": options})
            count_rows += [
                {
                    "pen_id": view.pen_id,
                    "captured_at": job.frame.captured_at,
                    "view_id": view.id,
                    "animals": outcome.by_view.get(view.id),
                    **key,
                }
                for view in job.views
            ]
    if result_rows:
        connection.execute(insert(results), result_rows)
    changed = [(view.pen_id, j.frame.captured_at) for j, _ in done for view in j.views]
    if count_rows:
        connection.execute(insert(counts), count_rows)
        mark_changed(connection, changed)
    return {pen_id for pen_id, _ in changed}


def find_outcome(connection: Connection, frame: Frame) -> Outcome | None:
    return _outcome(connection, results.c.frame_id == frame.id)


def newest_outcome(connection: Connection, camera_id: int) -> Outcome | None:
    return _outcome(connection, frames.c.camera_id == camera_id)


def animals_by_view(
    connection: Connection, frame: Frame, pen_ids: set[int]
) -> dict[int, int | None]:
    query = select(counts).filter_by(captured_at=frame.captured_at, frame_id=frame.id, pass_id=LIVE)
    rows = connection.execute(query.where(counts.c.pen_id.in_(pen_ids)))
    return {row.view_id: row.animals for row in rows}


def _outcome(connection: Connection, condition: ColumnElement[bool]) -> Outcome | None:
    query = select(results).join(frames, frames.c.id == results.c.frame_id).where(condition)
    newest = query.where(results.c.pass_id == LIVE).order_by(frames.c.captured_at.desc()).limit(1)
    row = connection.execute(newest).mappings().first()
    return Outcome(row["status"], row["reason"], row["count"], marks=row["marks"]) if row else None


def pack_marks(boxes: Floats | None, density: Floats | None) -> bytes:
    arrays: dict[str, Floats] = {}
    if boxes is not None:
        arrays["boxes"] = boxes.astype(np.float32)
    if density is not None:
        arrays["density"] = density.astype(np.float16)  # It is only ever drawn.
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    return packed.getvalue()


def unpack_marks(marks: bytes | None) -> tuple[Floats | None, Floats | None]:
    """The boxes and the density map."""
    arrays = dict(np.load(io.BytesIO(marks))) if marks else {}
    return arrays.get("boxes"), arrays.get("density")
