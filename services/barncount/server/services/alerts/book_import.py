"""ImportEntries: from rows to changed books, or to faults by row."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from barncount.common.errors import BarncountError, ServiceError
from barncount.common.plurals import number_of
from barncount.common.spreadsheet import MAX_ROWS
from barncount.domain import book_matching, names
from barncount.domain.access import Grant
from barncount.domain.book import Entry
from barncount.domain.book_additions import NEW, BookError, Stated, overruled_in, with_additions
from barncount.domain.dates import DateOrder, UnknownOrderError, shown_order
from barncount.server.services.alerts.book_rows import Names, RowReader
from barncount.server.services.alerts.booking import by_pen, check_pens, lock_farms, store
from barncount.server.store.audit import note
from barncount.server.store.book import books_of
from barncount.server.store.lookup import pens_where
from barncount.server.store.schema.book import entries
from barncount.server.store.schema.farms import farms, pens
from barncount.v1.book_pb2 import ImportEntriesRequest, ImportEntriesResponse


class Import:
    """It writes only once every check has passed, and nothing at all to validate."""

    def __init__(self, connection: Connection, request: ImportEntriesRequest, grant: Grant) -> None:
        if len(request.rows) > MAX_ROWS:
            raise ServiceError("INVALID_ARGUMENT", f"that is over the limit of {MAX_ROWS:,} rows")
        self._order: DateOrder | None = _choice(request, "date_order", DateOrder)
        self._stated: Stated = _choice(request, "expected_count", Stated) or "after"
        self._connection, self._request, self._grant = connection, request, grant
        self._batch = uuid.uuid4().hex
        self._faults: list[ImportEntriesResponse.Fault] = []
        self._response = ImportEntriesResponse()

        named = self._named_farms()
        self._farm_ids = {} if request.validate_only else lock_farms(connection, named)
        self._own = pens_where(connection, farms.c.name.in_(named))
        self._stored = books_of(connection, [pen.id for pen in self._own])
        partner_ids = {entry.other_pen_id for entry in self._stored_entries()}
        self._partners = pens_where(connection, pens.c.id.in_(partner_ids - {None, *self._stored}))
        self._pens = {pen.id: pen for pen in (*self._own, *self._partners)}
        self._zones = {pen.id: ZoneInfo(pen.time_zone) for pen in self._pens.values()}

    def run(self) -> ImportEntriesResponse:
        rows = self._read_rows()
        self._response.newest_first = book_matching.is_newest_first(rows, self._zones)
        if self._response.newest_first:
            rows.reverse()
        events, known = self._recognise([row for row in rows if row.kind != "move_in"])
        new = self._new_entries(events, known)
        added = by_pen(new)
        if not self._faults:
            self._check_moves_in([row for row in rows if row.kind == "move_in"], added)
        books = {} if self._faults else self._changed_books(events, known, added)
        if self._faults:
            return ImportEntriesResponse(faults=sorted(self._faults, key=lambda fault: fault.row))
        self._describe(len(rows), new, added, books)
        if not self._request.validate_only:
            store(self._connection, self._farm_ids, self._pens, self._stored, books)
            self._leave_a_record(new, added)
        return self._response

    def _named_farms(self) -> set[str]:
        every = self._connection.scalars(select(farms.c.name))
        allowed = Names((farm, farm) for farm in every if self._grant.reaches(frozenset([farm])))
        written = {farm for row in self._request.rows for farm in (row.farm, row.to_farm)}
        return {farm for each in written if (farm := allowed.find(each))}

    def _stored_entries(self) -> Iterator[Entry]:
        return (entry for book in self._stored.values() for entry in book)

    def _read_rows(self) -> list[Entry]:
        order = self._order or shown_order({row.date for row in self._request.rows})
        reader, rows = RowReader(self._own, self._partners, order), []
        for index, row in enumerate(self._request.rows):
            with self._blaming(index):
                if entry := reader.entry(row, NEW + index):
                    rows.append(entry)
        return rows

    def _recognise(self, rows: Sequence[Entry]) -> tuple[list[Entry], dict[int, Entry]]:
        """The rows without repeats of an id, and by row the entries that the book has of them."""
        by_id = {self._identity(e): e for e in self._stored_entries() if e.source_id}
        events, known, seen = [], {}, set()
        for row in rows:
            identity = self._identity(row)
            first = by_id.setdefault(identity, row) if row.source_id else row
            with self._blaming(row.id - NEW):
                if first is not row and not book_matching.same_event(row, first, self._zones):
                    raise BarncountError(self._clash(first))
            if not (row.source_id and identity in seen):
                events.append(row)
                seen.add(identity)
                if first.id < NEW:
                    known[row.id] = first
        # A row with an id can only be an entry without one, so those rows choose first.
        for has_id in (True, False):
            taken = {entry.id for entry in known.values()}
            known |= book_matching.pair_up(
                (row for row in events if bool(row.source_id) == has_id and row.id not in known),
                (
                    entry
                    for entry in self._stored_entries()
                    if entry.id not in taken and not (has_id and entry.source_id)
                ),
                self._zones,
            )
        return events, known

    def _identity(self, entry: Entry) -> tuple[str, str]:
        return self._pens[entry.pen_id].farm, entry.source_id

    def _clash(self, first: Entry) -> str:
        if first.id >= NEW:
            number = self._request.rows[first.id - NEW].number
            return f"its id is that of row {number}, which is a different event"
        name = names.child_name(self._pens[first.pen_id].farm, "entry", first.id)
        return (
            f"its id is that of {name}, which is a different event; to correct that entry, delete "
            "it and import again"
        )

    def _new_entries(self, events: Sequence[Entry], known: dict[int, Entry]) -> list[Entry]:
        new = []
        for row in book_matching.place_in_days(events, known, self._stored_entries(), self._zones):
            index, to = row.id - NEW, self._pens.get(row.other_pen_id or 0)
            with self._blaming(index):
                if to:
                    self._grant.farm(names.farm_name(to.farm))
                check_pens(self._pens[row.pen_id], to)
            request_id = f"{self._batch} {index}"
            new.append(replace(row, request_id=request_id, who=self._grant.who, batch=self._batch))
        return new

    def _check_moves_in(self, rows: Sequence[Entry], added: dict[int, list[Entry]]) -> None:
        """Such a row, as `book list` writes it, only repeats a move."""
        halves = (entry for book in (*self._stored.values(), *added.values()) for entry in book)
        known = book_matching.pair_up(rows, halves, self._zones) if rows else {}
        for row in (row for row in rows if row.id not in known):
            advice = "write a move in the pen that it leaves, with this pen as its to_pen"
            self._blame(row.id - NEW, advice)

    def _changed_books(
        self, events: Sequence[Entry], known: dict[int, Entry], added: dict[int, list[Entry]]
    ) -> dict[int, list[Entry]]:
        # An entry that was made without an id takes its row's, and so can't stand for another.
        ids = {
            known[row.id].id: row.source_id
            for row in events
            if row.source_id and row.id in known and not known[row.id].source_id
        }
        books = {}
        for pen_id, stored in self._stored.items():
            old = [replace(e, source_id=ids[e.id]) if e.id in ids else e for e in stored]
            if pen_id in added or old != stored:
                name, zone = self._pens[pen_id].name, self._zones[pen_id]
                try:
                    books[pen_id] = with_additions(old, added[pen_id], self._stated, name, zone)
                except BookError as error:
                    self._blame(int(error.entry.request_id.removeprefix(self._batch)), str(error))
        return books

    def _describe(
        self,
        rows: int,
        new: Sequence[Entry],
        added: dict[int, list[Entry]],
        books: dict[int, list[Entry]],
    ) -> None:
        response = self._response
        response.new_rows, response.known_rows = len(new), rows - len(new)
        response.overruled_pens = sum(bool(overruled_in(book)) for book in books.values())
        response.zero_rows = len(self._request.rows) - rows
        if days := [book_matching.day_of(entry, self._zones).isoformat() for entry in new]:
            response.first_date, response.last_date = min(days), max(days)
        for pen in sorted(self._own, key=lambda pen: names.in_natural_order(pen.farm)):
            if own := added.get(pen.id):
                response.pens.add(
                    pen=names.pen_name(pen.farm, pen.name),
                    entries=len(own),
                    before=pen.booked,
                    after=books[pen.id][-1].balance,
                )

    def _leave_a_record(self, new: Sequence[Entry], added: dict[int, list[Entry]]) -> None:
        by_farm = Counter(self._pens[pen_id].farm for pen_id, own in added.items() for _ in own)
        source = self._request.file[:200] or "a spreadsheet"
        for farm, count in by_farm.items():
            text = f"Imported {number_of(count, 'entry', 'entries')} of the book from {source}"
            note(self._connection, self._grant, self._farm_ids[farm], text)
        if new:
            query = select(entries.c.id).filter_by(
                pen_id=new[0].pen_id, request_id=new[0].request_id
            )
            farm, number = self._pens[new[0].pen_id].farm, self._connection.scalars(query).one()
            self._response.added_entry = names.child_name(farm, "entry", number)

    @contextmanager
    def _blaming(self, index: int) -> Iterator[None]:
        try:
            yield
        except BarncountError as error:
            self._blame(index, str(error), "date_order" * isinstance(error, UnknownOrderError))

    def _blame(self, index: int, message: str, settled_by: str = "") -> None:
        row = self._request.rows[index].number or index + 1
        fault = ImportEntriesResponse.Fault(row=row, message=message, settled_by=settled_by)
        self._faults.append(fault)


def _choice(request: ImportEntriesRequest, field: str, kind: Any) -> Any:
    if (value := getattr(request, field)) and value not in get_args(kind):
        raise ServiceError("INVALID_ARGUMENT", f"{field} is {' or '.join(get_args(kind))}")
    return value or None
