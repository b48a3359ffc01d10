"""What counting made of a frame. Where two results are written for it, the first is kept."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, delete, select

from barncount.domain.pauses import PAUSED
from barncount.domain.sight import MOVED
from barncount.domain.views import ViewRevision
from barncount.server.store.bulk import among, insert_rows
from barncount.server.store.frames import Frame
from barncount.server.store.hours import mark_changed
from barncount.server.store.packed_counts import packed_counts
from barncount.server.store.packs import Pack, packs_of_hour
from barncount.server.store.passes import SHOWN_COUNTS, SHOWN_RESULTS, shown_passes
from barncount.server.store.schema.columns import LIVE
from barncount.server.store.schema.frames import backlog, counts, frames, results

Status = Literal["counted", "unusable", "set_aside"]
_STORED = ("status", "reason", "count", "low", "high", "marks", "model", "options")
_FINISH = delete(backlog).where(among(backlog.c.frame_id)).returning(backlog.c.frame_id)


class Share(NamedTuple):
    """One view's part of a frame's count."""

    animals: int | None = None
    fractional: float | None = None
    low: int | None = None
    high: int | None = None
    hidden: float | None = None


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    count: int | None = None
    by_view: dict[int, Share] = field(default_factory=dict)
    marks: bytes | None = None
    model: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    scale: int | None = None
    """The scale to pass on to the camera's next frame."""
    low: int | None = None
    high: int | None = None


@dataclass(frozen=True)
class Job:
    frame: Frame
    views: list[ViewRevision]
    withheld: Mapping[int, str] = field(default_factory=dict)
    """The pens that get no count from it, by their ids, each with the reason."""


def record_results(
    connection: Connection, done: Sequence[tuple[Job, Outcome]]
) -> list[tuple[Job, Outcome]]:
    """Take the frames off the backlog, and return those that had no result yet."""
    ours = set(connection.scalars(_FINISH, {"ids": [job.frame.id for job, _ in done]}))
    done = [(job, outcome) for job, outcome in done if job.frame.id in ours]
    insert_results(connection, LIVE, done)
    changed = [(view.pen_id, job.frame.captured_at) for job, _ in done for view in job.views]
    mark_changed(connection, changed)
    return done


def insert_results(
    connection: Connection, pass_id: int, done: Sequence[tuple[Job, Outcome]]
) -> None:
    result_rows, count_rows = [], []
    for job, outcome in done:
        key = {"frame_id": job.frame.id, "pass_id": pass_id}
        result_rows.append(key | {name: getattr(outcome, name) for name in _STORED})
        count_rows += [
            {
                "pen_id": view.pen_id,
                "captured_at": job.frame.captured_at,
                "view_id": view.id,
                **outcome.by_view.get(view.id, Share())._asdict(),
                **key,
            }
            for view in job.views
        ]
    insert_rows(connection, results, result_rows)
    insert_rows(connection, counts, count_rows)


def withheld_as_live(connection: Connection, jobs: Sequence[Job]) -> list[Job]:
    """For a recount, which must not count what a moved camera or a paused pen showed."""
    query = (
        select(counts.c.frame_id, counts.c.pen_id, results.c.reason)
        .join(results, (results.c.frame_id == counts.c.frame_id) & (results.c.pass_id == LIVE))
        .where(
            counts.c.pen_id.in_({view.pen_id for job in jobs for view in job.views}),
            counts.c.captured_at.in_([job.frame.captured_at for job in jobs]),
            counts.c.pass_id == LIVE,
            counts.c.animals.is_(None),
            results.c.reason.in_([MOVED, PAUSED]) | (results.c.status == "counted"),
        )
    )
    found: dict[int, dict[int, str]] = defaultdict(dict)
    for frame_id, pen_id, reason in connection.execute(query):
        found[frame_id][pen_id] = reason or PAUSED
    return [replace(job, withheld=found[job.frame.id]) for job in jobs]


def find_outcome(connection: Connection, frame: Frame) -> Outcome | None:
    shown = select(results).where(results.c.frame_id == frame.id, SHOWN_RESULTS)
    row: Any = connection.execute(shown).mappings().first()
    if row is None and (pack := _pack_of(connection, frame)):
        own = {
            r["pass_id"]: r
            for r in pack.results_with_marks(connection)
            if r["frame_id"] == frame.id
        }
        row = own[shown_passes(connection, [(frame.id, each) for each in own], None)[frame.id]]
    return Outcome(**{name: row[name] for name in _STORED}) if row else None


def animals_by_view(
    connection: Connection, frame: Frame, pen_ids: set[int]
) -> dict[int, int | None]:
    """It may have other cameras' views of that moment too."""
    query = select(counts).filter_by(captured_at=frame.captured_at, frame_id=frame.id)
    rows = connection.execute(query.where(counts.c.pen_id.in_(pen_ids), SHOWN_COUNTS)).all()
    spans = [(pen_id, frame.captured_at - 1, frame.captured_at) for pen_id in pen_ids]
    found = rows or chain(*packed_counts(connection, spans, {}))
    return {count.view_id: count.animals for count in found}


def _pack_of(connection: Connection, frame: Frame) -> Pack | None:
    packs = packs_of_hour(connection, frame.camera_id, frame.captured_at)
    return next((pack for pack in packs if (frame.id,) in pack.columns(frames, "id")), None)
