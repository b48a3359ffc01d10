"""Hourly rollups, and the marks that say which of them are behind their counts."""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from barncount.domain.estimate import Estimate
from barncount.domain.times import FOREVER, HOUR, MINUTE, Micros, hour_start
from barncount.server.store.bulk import Insert, insert_rows
from barncount.server.store.frames import forgotten_before
from barncount.server.store.packed_counts import packed_hours
from barncount.server.store.schema.farms import farms, pens
from barncount.server.store.schema.frames import counts
from barncount.server.store.schema.history import changes, hours

QUARTER = 15 * MINUTE
_TURN = zlib.crc32(b"rollups")


@dataclass(frozen=True)
class Rollup:
    start: Micros
    estimate: Estimate
    models: Sequence[str]


def mark_changed(connection: Connection, changed: Iterable[tuple[int, Micros]]) -> None:
    """Takes each count's pen and capture time."""
    # Sorted, so that two writers lock their rows in the same order.
    quarters = sorted({(pen_id, moment - moment % QUARTER) for pen_id, moment in changed})
    rows = [{"pen_id": pen, "quarter": quarter, "version": 1} for pen, quarter in quarters]
    insert_rows(connection, changes, rows, _or_raise_version)


def _or_raise_version(new: Insert) -> Insert:
    raised = {"version": changes.c.version + 1}
    return new.on_conflict_do_update(index_elements=changes.primary_key, set_=raised)


def changed_pens(connection: Connection, before: Micros) -> dict[int, str]:
    """Those with an earlier mark, each with its time zone."""
    marked = select(changes.c.pen_id).where(changes.c.quarter < before)
    query = select(pens.c.id, farms.c.time_zone).join(farms).where(pens.c.id.in_(marked))
    return {row.id: row.time_zone for row in connection.execute(query)}


def take_turn(connection: Connection) -> bool:
    """False while another replica has the turn, which lasts until its write ends."""
    if connection.dialect.name == "sqlite":
        return True
    return bool(connection.scalar(select(func.pg_try_advisory_xact_lock(_TURN))))


def changed_quarters(
    connection: Connection, pen_id: int, start: Micros, end: Micros, limit: int
) -> dict[Micros, int]:
    """The version of each of the first marks."""
    query = (
        select(changes).filter_by(pen_id=pen_id).where(changes.c.quarter.between(start, end - 1))
    )
    return {
        row.quarter: row.version
        for row in connection.execute(query.order_by("quarter").limit(limit))
    }


def clear_marks(connection: Connection, pen_id: int, marks: Collection[tuple[Micros, int]]) -> None:
    """Takes each one's quarter and version. A mark that a newer result has raised since stays."""
    same = delete(changes).filter_by(pen_id=pen_id, quarter=bindparam("q"), version=bindparam("v"))
    if marks:
        connection.execute(same, [{"q": quarter, "v": version} for quarter, version in marks])


def lock_pen(connection: Connection, pen_id: int) -> None:
    """Keeps a slow replica from writing an older rollup over a newer one."""
    connection.execute(select(pens.c.id).filter_by(id=pen_id).with_for_update(key_share=True))


def replace_hours(
    connection: Connection, pen_id: int, by_start: Mapping[Micros, Rollup | None]
) -> None:
    connection.execute(delete(hours).filter_by(pen_id=pen_id).where(hours.c.start.in_(by_start)))
    rows = []
    for hour in filter(None, by_start.values()):
        figures = dict(vars(hour.estimate))
        figures["animals"] = figures.pop("count")
        rows.append({"pen_id": pen_id, "start": hour.start, "models": hour.models, **figures})
    if rows:
        connection.execute(insert(hours), rows)


def first_counted(connection: Connection, farm_id: int, since: Micros) -> Micros:
    """When a pen of the farm next has counts, to within an hour. FOREVER if none has."""
    firsts = (
        select(func.min(time)).where(pen == pens.c.id, time >= since).scalar_subquery()
        for pen, time in ((hours.c.pen_id, hours.c.start), (changes.c.pen_id, changes.c.quarter))
    )
    query = select(*map(func.min, firsts)).select_from(pens).where(pens.c.farm_id == farm_id)
    return min(FOREVER if time is None else time for time in connection.execute(query).one())


def read_hours(
    connection: Connection, pen_id: int, start: Micros, end: Micros, limit: int
) -> list[Rollup]:
    query = select(hours).filter_by(pen_id=pen_id).where(hours.c.start.between(start, end - 1))
    rows = connection.execute(query.order_by("start").limit(limit)).all()
    return [Rollup(start, Estimate(*figures), models) for _, start, *figures, models in rows]


def redo_hours(connection: Connection, farm_id: int, zone: ZoneInfo) -> None:
    """For a new time zone. Nothing changes unless its hours start at another minute."""
    for pen_id in connection.scalars(select(pens.c.id).filter_by(farm_id=farm_id)).all():
        lock_pen(connection, pen_id)
        own = (hours.c.pen_id == pen_id) & (hours.c.start >= forgotten_before(connection))
        starts = connection.scalars(select(hours.c.start).where(own)).all()
        if starts and all(hour_start(start, zone) == start for start in starts):
            continue
        quarter = counts.c.captured_at - counts.c.captured_at % QUARTER
        quarters = connection.scalars(select(quarter).where(counts.c.pen_id == pen_id).distinct())
        packed = (range(hour, hour + HOUR, QUARTER) for hour in packed_hours(connection, pen_id))
        mark_changed(connection, [(pen_id, start) for start in chain(quarters, *packed)])
        connection.execute(delete(hours).where(own))
