"""What a pen's trust is judged from, and how it has changed."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, func, select

from barncount.domain.times import FOREVER, Micros
from barncount.domain.trust import Level, Witness
from barncount.server.store.database import upsert
from barncount.server.store.opinions import read_opinions
from barncount.server.store.schema.farms import cameras, views
from barncount.server.store.schema.trust import second_opinions, trust_changes
from barncount.server.store.sights import sights_of


def witnesses_of(connection: Connection, pen_ids: Collection[int]) -> dict[int, list[Witness]]:
    query = (
        select(views.c.id, views.c.pen_id, views.c.camera_id, views.c.floor, cameras.c.name)
        .add_columns(second_opinions.c.opinions, second_opinions.c.shown_at)
        .select_from(views.join(cameras))
        .outerjoin(second_opinions, second_opinions.c.camera_id == cameras.c.id)
        .where(views.c.pen_id.in_(pen_ids), views.c.until == FOREVER)
    )
    rows = connection.execute(query.order_by(views.c.id)).all()
    sights, found = sights_of(connection, {row.camera_id for row in rows}), defaultdict(list)
    for row in rows:
        sight, opinion = sights[row.camera_id], read_opinions(row.opinions).get(row.id)
        moved = sight.reason if sight.is_moved else ""
        found[row.pen_id].append(Witness(row.name, row.floor, moved, opinion, row.shown_at))
    return found


def latest_levels(connection: Connection, pen_ids: Collection[int]) -> dict[int, Level]:
    other = trust_changes.alias()
    last = select(func.max(other.c.since)).where(other.c.pen_id == trust_changes.c.pen_id)
    query = select(trust_changes).where(
        trust_changes.c.pen_id.in_(pen_ids), trust_changes.c.since == last.scalar_subquery()
    )
    return {row.pen_id: row.level for row in connection.execute(query)}


def note_levels(connection: Connection, levels: Mapping[int, Level], moment: Micros) -> None:
    rows = [{"pen_id": pen, "since": moment, "level": level} for pen, level in levels.items()]
    if rows:
        # A change that a wrong clock dated ahead would otherwise stay the latest.
        ahead = trust_changes.c.pen_id.in_(levels), trust_changes.c.since > moment
        connection.execute(trust_changes.delete().where(*ahead))
        connection.execute(upsert(connection, trust_changes).on_conflict_do_nothing(), rows)


def level_changes(connection: Connection, pen_id: int) -> list[tuple[Micros, Level]]:
    query = select(trust_changes).filter_by(pen_id=pen_id).order_by(trust_changes.c.since)
    return [(row.since, row.level) for row in connection.execute(query)]
