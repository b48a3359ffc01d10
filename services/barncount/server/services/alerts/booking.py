"""Changing pens' books, and all that follows from a change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.book import Entry
from barncount.domain.book_additions import NEW
from barncount.domain.pauses import Pause
from barncount.domain.times import FOREVER, MINUTE, day_span, now
from barncount.server.services.alerts.biases import renew_biases
from barncount.server.store.alerts import check_soon
from barncount.server.store.book import save_books
from barncount.server.store.lookup import PenRow, not_found
from barncount.server.store.opinions import ask_again
from barncount.server.store.pauses import set_pause
from barncount.server.store.schema.farms import farms


def lock_farms(connection: Connection, farm_names: Collection[str]) -> dict[str, int]:
    """Their ids. They are locked in one order, so that moves between two farms can't deadlock."""
    query = select(farms.c.name, farms.c.id).where(farms.c.name.in_(farm_names))
    rows = connection.execute(query.order_by(farms.c.id).with_for_update(key_share=True))
    return {row.name: row.id for row in rows}


def check_pens(pen: PenRow, to: PenRow | None = None) -> None:
    """That an entry can be made in this pen, and a move to that one."""
    if to and to.id == pen.id:
        raise ServiceError("INVALID_ARGUMENT", "a move must go to another pen")
    if to and to.species != pen.species:
        raise ServiceError(
            "INVALID_ARGUMENT",
            f"a move must go to a pen of the same species, but {to.name} is for {to.species}s",
        )
    for each in (pen, to or pen):
        if each.removed:
            raise not_found(names.pen_name(each.farm, each.name))


def by_pen(new: Iterable[Entry]) -> dict[int, list[Entry]]:
    """With each move's other half. The entries are numbered afresh, in the order given."""
    found = defaultdict(list)
    for number, entry in enumerate(new):
        found[entry.pen_id].append(replace(entry, id=NEW + 2 * number))
        if to := entry.other_pen_id:
            found[to].append(
                replace(
                    entry,
                    id=NEW + 2 * number + 1,
                    pen_id=to,
                    kind="move_in",
                    other_pen_id=entry.pen_id,
                    source_id="",
                )
            )
    return found


def store(
    connection: Connection,
    farm_ids: Mapping[str, int],
    pens: Mapping[int, PenRow],
    old: Mapping[int, Sequence[Entry]],
    books: Mapping[int, Sequence[Entry]],
) -> None:
    """`pens` are as they were before the change. Their farms must be locked."""
    save_books(connection, old, books)
    renew_biases(connection, [pens[pen_id] for pen_id in books], now())
    for pen_id, book in books.items():
        if came := [e for e in book if e.id >= NEW and e.kind in ("arrival", "move_in")]:
            _welcome(connection, pens[pen_id], came[-1])
    for farm_id in sorted({farm_ids[pens[pen_id].farm] for pen_id in books}):
        check_soon(connection, farm_id)


def _welcome(connection: Connection, pen: PenRow, entry: Entry) -> None:
    # The page gives times in whole minutes.
    latest = day_span(entry.at, ZoneInfo(pen.time_zone))[1] if entry.day_only else entry.at + MINUTE
    ends_a_pause = pen.pause.until == FOREVER and latest > pen.pause.since
    if ends_a_pause:
        set_pause(connection, pen.id, Pause(pen.pause.since, now()))
    ask_again(connection, pen.id, forget=ends_a_pause or pen.booked == 0)
