"""The herd book's entries, each with the balance after it."""

import uuid
from typing import Any

from sqlalchemy import Connection, insert, select, update

from barncount.domain.book import Entry, Kind, balances
from barncount.domain.times import Micros
from barncount.server.store.schema.book import entries
from barncount.server.store.schema.farms import pens


def entries_of(connection: Connection, pen_id: int) -> list[Entry]:
    query = select(entries).filter_by(pen_id=pen_id).order_by(entries.c.at, entries.c.id)
    return [Entry(*row) for row in connection.execute(query)]


def add_entry(
    connection: Connection, pen_id: int, at: Micros, kind: Kind, animals: int | None, **more: Any
) -> None:
    row = {"note": "", "request_id": uuid.uuid4().hex, **more}
    connection.execute(
        insert(entries).values(pen_id=pen_id, at=at, kind=kind, animals=animals, **row)
    )


def settle(connection: Connection, pen_id: int) -> list[int | None]:
    """Work the balances out again, under the farm's lock."""
    book = entries_of(connection, pen_id)
    found = list(balances((entry.kind, entry.animals) for entry in book))
    for entry, balance in zip(book, found, strict=True):
        if entry.balance != balance:
            connection.execute(update(entries).filter_by(id=entry.id).values(balance=balance))
    connection.execute(
        update(pens).filter_by(id=pen_id).values(booked=found[-1] if found else None)
    )
    return found
