"""Hourly rollups, and the marks that say which of them are behind their counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, delete, insert, select

from barncount.domain.estimate import Estimate
from barncount.domain.times import MINUTE, Micros, hour_start
from barncount.server.store.database import upsert
from barncount.server.store.schema.farms import pens
from barncount.server.store.schema.frames import counts
from barncount.server.store.schema.history import changes, hours

QUARTER = 15 * MINUTE


@dataclass(frozen=True)
class Rollup:
    start: Micros
    estimate: Estimate
    models: Sequence[str]


def mark_changed(connection: Connection, changed: Iterable[tuple[int, Micros]]) -> None:
    """Takes each count's pen and capture time."""
    # Sorted, so that two writers lock their rows in the same order.
    quarters = sorted({(pen_id, moment - moment % QUARTER) for pen_id, moment in changed})
    statement = upsert(connection, changes).on_conflict_do_update(
        index_elements=["pen_id", "quarter"], set_={"version": changes.c.version + 1}
    )
    if quarters:
        rows = [{"pen_id": pen, "quarter": quarter, "version": 1} for pen, quarter in quarters]
        connection.execute(statement, rows)


def changed_pens(connection: Connection) -> list[int]:
    return list(connection.scalars(select(changes.c.pen_id).distinct()))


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


def clear_marks(connection: Connection, pen_id: int, versions: dict[Micros, int]) -> None:
    """A mark that a newer result has raised since stays."""
    for quarter, version in versions.items():
        mark = delete(changes).filter_by(pen_id=pen_id, quarter=quarter, version=version)
        connection.execute(mark)


def lock_pen(connection: Connection, pen_id: int) -> None:
    """Keeps a slow replica from writing an older rollup over a newer one."""
    connection.execute(select(pens.c.id).filter_by(id=pen_id).with_for_update(key_share=True))


def replace_hour(connection: Connection, pen_id: int, start: Micros, hour: Rollup | None) -> None:
    connection.execute(delete(hours).filter_by(pen_id=pen_id, start=start))
    if hour:
        figures = dict(vars(hour.estimate))
        figures["animals"] = figures.pop("count")
        connection.execute(
            insert(hours).values(pen_id=pen_id, start=start, models=hour.models, **figures)
        )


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
        starts = connection.scalars(select(hours.c.start).filter_by(pen_id=pen_id)).all()
        if starts and all(hour_start(start, zone) == start for start in starts):
            continue
        quarter = counts.c.captured_at - counts.c.captured_at % QUARTER
        quarters = connection.scalars(select(quarter).where(counts.c.pen_id == pen_id).distinct())
        mark_changed(connection, [(pen_id, start) for start in quarters])
        connection.execute(delete(hours).filter_by(pen_id=pen_id))
