"""Second opinions: which cameras want a round, the frames for it, and what it found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, case, or_, select, update

from barncount.domain.opinions import FRAMES_A_ROUND, Opinion, rest_after
from barncount.domain.species import Species
from barncount.domain.times import DAY, FOREVER, MAX_AHEAD, MINUTE, Micros, now
from barncount.server.store.alerts import check_soon
from barncount.server.store.bulk import Insert, insert_rows
from barncount.server.store.deadlines import is_due
from barncount.server.store.frames import Frame
from barncount.server.store.lookup import farm_ids_of, view_revisions
from barncount.server.store.results import Job, Outcome, Share
from barncount.server.store.schema.columns import LIVE
from barncount.server.store.schema.farms import views
from barncount.server.store.schema.frames import counts, frames, results
from barncount.server.store.schema.trust import second_opinions as table

_LEASE = 15 * MINUTE
_CHOSEN_FROM = 60


@dataclass(frozen=True)
class Round:
    camera_id: int
    leased_until: Micros
    before: Mapping[int, Opinion]
    frames: Sequence[tuple[Job, Mapping[int, float]]]
    """In order of capture, each with its views' counts."""


def ask_where_due(
    connection: Connection, species: Species, done: Iterable[tuple[Job, Outcome]]
) -> None:
    """Counted frames ask for the rounds, so a silent camera costs nothing."""
    rows = {
        job.frame.camera_id: {
            "camera_id": job.frame.camera_id,
            "species": species,
            "model": outcome.model,
            "view_ids": " ".join(str(view.id) for view in job.views),
            "judged_until": 0,
            "due_at": job.frame.captured_at,
            "wanted_at": now() - 1,
        }
        # Sorted by camera too, so that two writers lock their rows in the same order.
        for job, outcome in sorted(
            done, key=lambda d: (d[0].frame.camera_id, d[0].frame.captured_at)
        )
        if outcome.status == "counted" and all(view.until == FOREVER for view in job.views)
    }
    insert_rows(connection, table, [*rows.values()], _if_due, latest=now() + DAY)


def _if_due(new: Insert) -> Insert:
    is_same = (table.c.model == new.excluded.model) & (table.c.view_ids == new.excluded.view_ids)
    has_come = ~table.c.due_at.between(new.excluded.due_at + 1, bindparam("latest"))
    changes: dict[str, Any] = {"opinions": case((is_same, table.c.opinions))}
    changes |= {n: new.excluded[n] for n in ("species", "model", "view_ids", "due_at", "wanted_at")}
    return new.on_conflict_do_update(
        index_elements=["camera_id"],
        set_=changes,
        where=or_(~is_same, table.c.wanted_at.is_(None) & has_come),
    )


def ask_again(connection: Connection, pen_id: int, forget: bool) -> None:
    """For animals that have just come. `forget` drops what was found of those before them."""
    cameras = select(views.c.camera_id).filter_by(pen_id=pen_id, until=FOREVER)
    afresh = {"opinions": None, "judged_until": now(), "wanted_at": None} if forget else {}
    connection.execute(
        update(table).where(table.c.camera_id.in_(cameras)).values(due_at=0, **afresh)
    )


def any_wanted(connection: Connection, species: Species) -> bool:
    return bool(connection.scalar(select(table.c.camera_id).where(*_wanted(species)).limit(1)))


def claim_round(connection: Connection, species: Species) -> Round | None:
    """The one that has waited longest. One with too few frames is dropped until the next comes."""
    query = select(table).where(*_wanted(species)).order_by(table.c.wanted_at).limit(1)
    if not (row := connection.execute(query.with_for_update(skip_locked=True)).first()):
        return None
    found, lease = _recent_frames(connection, row), now() + _LEASE
    is_enough = len(found) >= FRAMES_A_ROUND
    own = update(table).filter_by(camera_id=row.camera_id)
    connection.execute(own.values(wanted_at=lease if is_enough else None))
    if not is_enough:
        return None
    spread = (n * (len(found) - 1) // (FRAMES_A_ROUND - 1) for n in range(FRAMES_A_ROUND))
    return Round(row.camera_id, lease, read_opinions(row.opinions), [found[n] for n in spread])


def finish_round(
    connection: Connection,
    done: Round,
    opinions: Mapping[int, Opinion],
    shown: tuple[Frame, Outcome] | None,
) -> None:
    """Nothing is kept if the camera's model or views have changed meanwhile."""
    last = done.frames[-1][0].frame.captured_at
    judged = {view_id for _, fast in done.frames for view_id in fast} & opinions.keys()
    values = {
        "opinions": {str(view_id): asdict(each) for view_id, each in opinions.items()},
        "judged_until": last,
        "due_at": last + rest_after(opinions[view_id] for view_id in judged),
        "wanted_at": None,
    }
    if shown:
        frame, outcome = shown
        by_view = {str(view_id): share.animals for view_id, share in outcome.by_view.items()}
        figures = {"count": outcome.count, "by_view": by_view}
        values |= {"shown_at": frame.captured_at, "shown": figures, "marks": outcome.marks}
    ours = update(table).filter_by(camera_id=done.camera_id, wanted_at=done.leased_until)
    connection.execute(ours.values(values))
    check_soon(connection, farm_ids_of(connection, [done.camera_id])[done.camera_id])


def shown_outcome(connection: Connection, frame: Frame) -> Outcome | None:
    query = select(table).filter_by(camera_id=frame.camera_id, shown_at=frame.captured_at)
    if not (row := connection.execute(query).first()):
        return None
    by_view = {int(view_id): Share(animals) for view_id, animals in row.shown["by_view"].items()}
    return Outcome("counted", count=row.shown["count"], by_view=by_view, marks=row.marks)


def read_opinions(stored: Mapping[str, Any] | None) -> dict[int, Opinion]:
    return {int(view_id): Opinion(**fields) for view_id, fields in (stored or {}).items()}


def _wanted(species: Species) -> list[ColumnElement[bool]]:
    wanted_at = table.c.wanted_at
    return [table.c.species == species, wanted_at.is_not(None), is_due(wanted_at, _LEASE)]


def _recent_frames(connection: Connection, row: Any) -> list[tuple[Job, Mapping[int, float]]]:
    """The newest that have not been judged, and were counted with the row's model and views."""
    revisions = view_revisions(connection, "camera", [row.camera_id])[row.camera_id]
    own = [view for view in revisions if str(view.id) in row.view_ids.split()]
    after = row.judged_until if row.judged_until <= now() + MAX_AHEAD else 0
    newest = (
        select(frames)
        .filter_by(camera_id=row.camera_id)
        .where(frames.c.captured_at.between(after + 1, now() + MAX_AHEAD))
        .join(results, (results.c.frame_id == frames.c.id) & (results.c.pass_id == LIVE))
        .add_columns(results.c.model)
        .order_by(frames.c.captured_at.desc())
        .limit(_CHOSEN_FROM)
    )
    found = [Frame(*f) for *f, model in connection.execute(newest) if model == row.model][::-1]
    shares = select(counts.c.captured_at, counts.c.view_id, counts.c.fractional).where(
        counts.c.pen_id.in_({view.pen_id for view in own}),
        counts.c.captured_at.in_([frame.captured_at for frame in found if frame.has_picture]),
        counts.c.view_id.in_([view.id for view in own]),
        counts.c.pass_id == LIVE,
        counts.c.fractional.is_not(None),
    )
    fast: dict[Micros, dict[int, float]] = defaultdict(dict)
    for captured_at, view_id, animals in connection.execute(shares):
        fast[captured_at][view_id] = animals
    return [
        (Job(frame, own), fast[frame.captured_at]) for frame in found if frame.captured_at in fast
    ]
