"""The frames that wait to be counted: live before late, and farms in turn.

A frame's turn follows its farm's last one, or is the turn now being served if the farm has nothing
waiting. Taking frames in order of turn then serves the farms in rotation, from one index.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from barncount.domain.species import Species
from barncount.domain.times import Micros, now
from barncount.server.store.bulk import among, insert_rows
from barncount.server.store.deadlines import is_due
from barncount.server.store.frames import Frame
from barncount.server.store.schema.farms import farms
from barncount.server.store.schema.frames import backlog, frames


class Lane(NamedTuple):
    farm_id: int
    species: Species
    late: bool


_of_lane = [backlog.c[name] == bindparam(name) for name in Lane._fields]
_LENGTH = select(func.count()).where(*_of_lane)
_of_farm = (backlog.c.farm_id == farms.c.id, *_of_lane[1:])
_ENDS = select(
    farms.c.id,
    *(
        select(end(backlog.c.turn)).where(*_of_farm).scalar_subquery()
        for end in (func.min, func.max)
    ),
    # A leased frame may be stuck with a dead consumer, and its old turn would jump the queue.
    select(backlog.c.turn)
    .where(*_of_lane[1:], backlog.c.leased_until == 0)
    .order_by(backlog.c.turn)
    .limit(1)
    .scalar_subquery(),
).where(among(farms.c.id))
_IN_ORDER = (
    select(backlog.c.frame_id, backlog.c.late)
    .where(backlog.c.species == bindparam("species"))
    .order_by(backlog.c.late, backlog.c.turn, backlog.c.frame_id)
)
_among = among(backlog.c.frame_id)
_LEASE = update(backlog).where(_among).values(leased_until=bindparam("until"))
_WAITING = select(frames).join(backlog, backlog.c.frame_id == frames.c.id).where(_among)


class Turns(NamedTuple):
    span: int
    """From the lane's first turn to its last, so no fewer than its frames."""
    next: int


def turns_of(connection: Connection, lanes: Collection[Lane]) -> dict[Lane, Turns]:
    found = {}
    for species, late in {(lane.species, lane.late) for lane in lanes}:
        ids = [lane.farm_id for lane in lanes if lane[1:] == (species, late)]
        rows = connection.execute(_ENDS, {"ids": ids, "species": species, "late": late})
        for farm_id, first, last, served in map(tuple, rows):
            span, following = (0, 0) if first is None else (last + 1 - first, last + 1)
            found[Lane(farm_id, species, late)] = Turns(span, max(following, served or 0))
    return found


def lane_length(connection: Connection, lane: Lane) -> int:
    return connection.scalar(_LENGTH, lane._asdict()) or 0


def enqueue(connection: Connection, frame_ids: Mapping[Lane, Sequence[int]]) -> None:
    rows = [
        {"frame_id": frame_id, "turn": turn, "leased_until": 0, "attempts": 0, **lane._asdict()}
        for lane, turns in turns_of(connection, frame_ids).items()
        for turn, frame_id in enumerate(frame_ids[lane], turns.next)
    ]
    insert_rows(connection, backlog, rows)


def any_due(connection: Connection, species: Species, late_too: bool) -> bool:
    due = _IN_ORDER.where(is_due(backlog.c.leased_until)).limit(1)
    first = connection.execute(due, {"species": species}).first()
    return first is not None and (late_too or not first.late)


def lease(
    connection: Connection, species: Species, limit: int, late_limit: int, duration: Micros
) -> list[int]:
    """The next frames that no one holds, in order, with late ones only up to `late_limit`."""
    due = _IN_ORDER.where(is_due(backlog.c.leased_until)).limit(limit)
    rows = connection.execute(due.with_for_update(skip_locked=True), {"species": species})
    ids = [row.frame_id for place, row in enumerate(rows) if not row.late or place < late_limit]
    if ids:
        connection.execute(_LEASE, {"ids": ids, "until": now() + duration})
    return ids


def end_leases(connection: Connection, species: Species) -> None:
    held = (backlog.c.species == species) & (backlog.c.leased_until > 0)
    connection.execute(update(backlog).where(held).values(leased_until=0))


def still_waiting(connection: Connection, frame_ids: Sequence[int]) -> list[Frame]:
    return [Frame(*row) for row in connection.execute(_WAITING, {"ids": frame_ids})]


def add_attempts(connection: Connection, frame_id: int, attempts: int) -> int | None:
    """The frame's attempts so far, or None once it has a result."""
    statement = update(backlog).filter_by(frame_id=frame_id)
    total: int | None = connection.scalar(
        statement.values(attempts=backlog.c.attempts + attempts).returning(backlog.c.attempts)
    )
    return total
