"""Which farms each destination is for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, select

from barncount.server.store.lookup import FarmRow
from barncount.server.store.schema.alerts import destination_farms, destinations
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
