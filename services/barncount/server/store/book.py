"""The herd book's entries, each with the balance after it."""

import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from barncount.domain.book import Entry, Kind, settled
from barncount.domain.times import Micros, now
from barncount.server.store.schema.book import entries
from barncount.server.store.schema.farms import pens

_CHANGEABLE = ("at", "balance", "source_id")


def entries_of(connection: Connection, pen_id: int) -> list[Entry]:
    return books_of(connection, [pen_id])[pen_id]


def books_of(connection: Connection, pen_ids: Collection[int]) -> dict[int, list[Entry]]:
    books: dict[int, list[Entry]] = {pen_id: [] for pen_id in pen_ids}
    query = select(entries).where(entries.c.pen_id.in_(list(books)))
    for row in connection.execute(query.order_by(entries.c.at, entries.c.id)):
        books[row.pen_id].append(Entry(*row))
    return books


def add_entry(
    connection: Connection, pen_id: int, at: Micros, kind: Kind, animals: int | None, **more: Any
) -> None:
    row = {"note": "", "request_id": uuid.uuid4().hex, "recorded_at": now(), **more}
    connection.execute(
        insert(entries).values(pen_id=pen_id, at=at, kind=kind, animals=animals, **row)
    )


def settle(connection: Connection, pen_id: int) -> None:
    """Work the balances out again, under the farm's lock."""
    old = entries_of(connection, pen_id)
    save_books(connection, {pen_id: old}, {pen_id: settled(old)})


def save_books(
    connection: Connection, old: Mapping[int, Sequence[Entry]], books: Mapping[int, Sequence[Entry]]
) -> None:
    """Each of `books` is the `old` one, settled. New entries get ids in the order of their own."""
    stored = {entry.id: entry for pen_id in books for entry in old[pen_id]}
    found = sorted((entry for book in books.values() for entry in book), key=lambda e: e.id)
    changed = [
        {"number": entry.id, **{name: getattr(entry, name) for name in _CHANGEABLE}}
        for entry in found
        if stored.get(entry.id, entry) is not entry
    ]
    added = [
        {name: value for name, value in vars(entry).items() if name != "id"}
        for entry in found
        if entry.id not in stored
    ]
    booked = [
        {"number": pen_id, "booked": book[-1].balance if book else None}
        for pen_id, book in books.items()
    ]
    for statement, rows in (
        (update(entries).where(entries.c.id == bindparam("number")), changed),
        (insert(entries), added),
        (update(pens).where(pens.c.id == bindparam("number")), booked),
    ):
        if rows:
            connection.execute(statement, rows)
