"""Which farms each destination is for, and the record of their changes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, true

from barncount.domain.access import Grant
from barncount.server.store.audit import note
from barncount.server.store.lookup import FarmRow
from barncount.server.store.schema.alerts import destination_farms, destinations
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.farms import farms

DestinationRow: TypeAlias = Row[*tuple[Any, ...]]


def names_a_farm(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """`condition` is on the farms."""
    listed = select(destination_farms.c.destination_id).join(farms).where(condition)
    return destinations.c.id.in_(listed)


def covers(farm_id: int) -> ColumnElement[bool]:
    return destinations.c.all_farms | names_a_farm(farms.c.id == farm_id)


def farms_of(connection: Connection, rows: Sequence[DestinationRow]) -> dict[int, list[FarmRow]]:
    """By the destination's id, and in order of name."""
    listed = select(destination_farms.c.destination_id, farms).join(farms).order_by(farms.c.name)
    wanted = destination_farms.c.destination_id.in_([row.id for row in rows])
    found = defaultdict(list)
    for destination_id, *farm in connection.execute(listed.where(wanted)):
        found[destination_id].append(FarmRow(*farm))
    if of_all := [row.id for row in rows if row.all_farms]:
        every = [FarmRow(*farm) for farm in connection.execute(select(farms).order_by("name"))]
        found.update(dict.fromkeys(of_all, every))
    return found


def usual_zone(among: Sequence[FarmRow]) -> str:
    zones = Counter(farm.time_zone for farm in among)
    return max(zones, key=zones.__getitem__, default="UTC")


def mail_to(connection: Connection, address: str) -> Sequence[DestinationRow]:
    query = select(destinations).where(func.lower(destinations.c.origin) == address)
    return connection.execute(query).all()


def remove_from(
    connection: Connection, grant: Grant, row: DestinationRow, gone: Sequence[FarmRow]
) -> None:
    """It ends with its last farm. One that is for all farms can't leave some out, and ends too."""
    listed = delete(destination_farms).filter_by(destination_id=row.id)
    connection.execute(listed.where(listed.table.c.farm_id.in_(farm.id for farm in gone)))
    connection.execute(delete(destinations).filter_by(id=row.id).where(~names_a_farm(true())))
    note_change(connection, grant, row, gone, "Removed")


def note_change(
    connection: Connection, grant: Grant, row: DestinationRow, own: Sequence[FarmRow], verb: str
) -> None:
    sent = ["alerts"] if row.alerts else []
    sent += [] if row.summary_hour is None else [f"a summary at {row.summary_hour:02}:00"]
    text = f"{verb} destination {row.id} ({row.service}, {row.origin}), for {' and '.join(sent)}"
    for farm_id in [EVERY] if row.all_farms else [farm.id for farm in own]:
        note(connection, grant, farm_id, text)
