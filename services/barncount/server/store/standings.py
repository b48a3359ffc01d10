"""All that is known of pens now, read with queries that don't grow with their number."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from barncount.domain.attention import Standing, standing_of
from barncount.domain.inventory import Inventory
from barncount.domain.times import Micros, find_zone
from barncount.domain.trust import Trust, assess
from barncount.server.store.counts import inventories_of
from barncount.server.store.lookup import PenRow, view_revisions
from barncount.server.store.trust import witnesses_of

_AT_ONCE = 2000  # A statement takes only so many parameters.


class PenNow(NamedTuple):
    pen: PenRow
    inventory: Inventory
    trust: Trust
    standing: Standing


def pens_now(connection: Connection, pens: Sequence[PenRow], moment: Micros) -> list[PenNow]:
    found = []
    for first in range(0, len(pens), _AT_ONCE):
        some = pens[first : first + _AT_ONCE]
        ids = [pen.id for pen in some]
        revisions, witnesses = view_revisions(connection, "pen", ids), witnesses_of(connection, ids)
        inventories = inventories_of(connection, some, revisions, moment)
        for pen in some:
            inventory, bias, zone = inventories[pen.id], pen.bias, find_zone(pen.time_zone)
            trust = assess(inventory, witnesses[pen.id], bias, zone)
            standing = standing_of(pen, pen.booked, inventory, trust.level, bias, moment, zone)
            found.append(PenNow(pen, inventory, trust, standing))
    return found
