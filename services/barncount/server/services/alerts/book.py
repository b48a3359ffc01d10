"""BookService."""

import uuid
from collections import Counter
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Connection, delete, select, true, tuple_

from barncount.client.wire import micros, timestamp
from barncount.common.errors import ServiceError
from barncount.common.plurals import number_of
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.domain.book import Entry, Kind, settled
from barncount.domain.book_additions import NEW, OverruledError, Stated, check_range, with_additions
from barncount.domain.book_input import check_animals, checked_time, clean_note, read_moment
from barncount.domain.book_matching import day_of, place_in_days
from barncount.domain.pauses import Pause
from barncount.domain.times import DAY, FOREVER, Micros, now, to_datetime
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.services.alerts.book_import import Import
from barncount.server.services.alerts.booking import by_pen, check_pens, lock_farms, store
from barncount.server.store.alerts import check_soon
from barncount.server.store.audit import note
from barncount.server.store.book import books_of
from barncount.server.store.database import Database
from barncount.server.store.lookup import PenRow, find_farm, find_pen, not_found, pens_where
from barncount.server.store.pauses import set_pause
from barncount.server.store.schema.book import entries
from barncount.server.store.schema.farms import farms, pens
from barncount.v1 import book_pb2 as pb

_KINDS: dict[int, Kind] = {
    pb.Entry.KIND_ARRIVAL: "arrival",
    pb.Entry.KIND_SALE: "sale",
    pb.Entry.KIND_DEATH: "death",
    pb.Entry.KIND_MOVE_OUT: "move_out",
    pb.Entry.KIND_HAND_COUNT: "hand_count",
}
_MAX_REQUEST_ID = 200
_LONGEST_PAUSE = 366 * DAY


class BookService:
    descriptor = pb.DESCRIPTOR.services_by_name["BookService"]

    def __init__(self, database: Database) -> None:
        self._database = database

    @needs("keep")
    def record_entry(self, request: pb.RecordEntryRequest, grant: Grant) -> pb.RecordEntryResponse:
        asked = request.entry
        places = [grant.child(asked.pen, "pen")]
        places += [grant.child(asked.other_pen, "pen")] if asked.other_pen else []
        with self._database.write() as connection:
            farm_ids = lock_farms(connection, [farm for farm, _ in places])
            found = [find_pen(connection, *place) for place in places]
            check_pens(*found)
            entry = _asked_entry(request, grant, *found)
            own = entries.c.request_id == entry.request_id
            touched = entries.c.pen_id.in_([pen.id for pen in found])
            if is_repeat := bool(earlier := _entries(connection, own & touched)):
                _check_repeat(asked, entry, earlier, found[0])
            else:
                _add(connection, farm_ids, {pen.id: pen for pen in found}, entry)
            made = _entries(connection, own & (entries.c.pen_id == entry.pen_id))
            (message,) = _messages(connection, made)
            message.is_repeat = is_repeat
            return pb.RecordEntryResponse(entry=message)

    @needs("keep")
    def import_entries(
        self, request: pb.ImportEntriesRequest, grant: Grant
    ) -> pb.ImportEntriesResponse:
        transaction = self._database.read if request.validate_only else self._database.write
        with transaction() as connection:
            return Import(connection, request, grant).run()

    @needs("read")
    def list_entries(self, request: pb.ListEntriesRequest, grant: Grant) -> pb.ListEntriesResponse:
        page = Page(request, tuple[Number, Number], (FOREVER, 0))
        with self._database.read() as connection:
            if request.pen:
                scope = pens.c.id == find_pen(connection, *grant.child(request.pen, "pen")).id
            elif request.farm:
                scope = farms.c.id == find_farm(connection, grant.farm(request.farm)).id
            else:
                scope = true() if grant.farms is None else farms.c.name.in_(grant.farms)
            older = tuple_(entries.c.at, entries.c.id) < page.after
            newest = _entries(connection, scope & older, page.limit)
            found, token = page.cut(newest, lambda entry: (entry.at, entry.id))
            return pb.ListEntriesResponse(
                entries=_messages(connection, found), next_page_token=token
            )

    @needs("keep")
    def delete_entry(self, request: pb.DeleteEntryRequest, grant: Grant) -> pb.DeleteEntryResponse:
        farm, number = grant.numbered(request.name, "entry")
        with self._database.write() as connection:
            named = _entries(connection, (entries.c.id == number) & (farms.c.name == farm))
            if not named:
                raise not_found(request.name)
            (entry,) = named
            doomed: ColumnElement[bool]
            if not request.whole_import:
                pen_ids = [entry.pen_id, entry.other_pen_id or entry.pen_id]
                doomed = entries.c.pen_id.in_(pen_ids) & (entries.c.request_id == entry.request_id)
            elif entry.batch:
                doomed = entries.c.batch == entry.batch
                _require_own_import(connection, grant, doomed)
            else:
                raise ServiceError("FAILED_PRECONDITION", f"{request.name} was not imported")
            _delete(connection, grant, doomed)
        return pb.DeleteEntryResponse()

    @needs("keep")
    def pause_pen(self, request: pb.PausePenRequest, grant: Grant) -> pb.PausePenResponse:
        pen, until = grant.child(request.pen, "pen"), FOREVER
        if (
            request.HasField("end_time")
            and not 0 < (until := micros(request.end_time)) - now() <= _LONGEST_PAUSE
        ):
            raise ServiceError(
                "INVALID_ARGUMENT", "a pause must end in the future, and within a year"
            )
        self._pause_until(grant, *pen, until)
        return pb.PausePenResponse()

    @needs("keep")
    def resume_pen(self, request: pb.ResumePenRequest, grant: Grant) -> pb.ResumePenResponse:
        self._pause_until(grant, *grant.child(request.pen, "pen"), None)
        return pb.ResumePenResponse()

    def _pause_until(self, grant: Grant, farm: str, name: str, until: Micros | None) -> None:
        """None ends a pause, and starts none."""
        with self._database.write() as connection:
            farm_ids = lock_farms(connection, [farm])
            check_pens(pen := find_pen(connection, farm, name))
            is_paused = pen.pause.covers(moment := now())
            if until or is_paused:
                pause = Pause(pen.pause.since if is_paused else moment, until or moment)
                set_pause(connection, pen.id, pause)
                span = pause.describe(ZoneInfo(pen.time_zone))
                text = f"Paused pen {name} {span}" if until else f"Ended the pause of pen {name}"
                note(connection, grant, farm_ids[farm], text)
                check_soon(connection, farm_ids[farm])


def _asked_entry(
    request: pb.RecordEntryRequest, grant: Grant, pen: PenRow, to: PenRow | None = None
) -> Entry:
    asked, present = request.entry, now()
    if problem := _problem(request):
        raise ServiceError("INVALID_ARGUMENT", problem)
    check_animals(_KINDS[asked.kind], asked.animals)
    at, day_only = present, False
    if asked.date:
        at, day_only = read_moment(asked.date, ZoneInfo(pen.time_zone), present)
    elif asked.HasField("time"):
        at = checked_time(micros(asked.time), present)
    return Entry(
        id=NEW,
        pen_id=pen.id,
        at=min(at, present),
        kind=_KINDS[asked.kind],
        animals=asked.animals,
        other_pen_id=to.id if to else None,
        note=clean_note(asked.note),
        request_id=request.request_id or uuid.uuid4().hex,
        balance=None,
        day_only=day_only,
        who=grant.who,
        recorded_at=present,
    )


def _problem(request: pb.RecordEntryRequest) -> str | None:
    asked = request.entry
    if asked.kind not in _KINDS:
        return "an entry is an arrival, a sale, a death, a move out or a hand count"
    if bool(asked.other_pen) != (asked.kind == pb.Entry.KIND_MOVE_OUT):
        return "a move needs the pen that it goes to, and no other entry has one"
    if len(request.request_id) > _MAX_REQUEST_ID or not request.request_id.isprintable():
        return f"a request id is up to {_MAX_REQUEST_ID} printable characters"
    return None


def _check_repeat(asked: pb.Entry, entry: Entry, earlier: Sequence[Entry], pen: PenRow) -> None:
    zones = {pen.id: ZoneInfo(pen.time_zone)}

    def content(each: Entry, recorded_at: Micros) -> object:
        when: object = None
        if asked.date:
            when = day_of(each, zones)
        elif asked.HasField("time"):
            when = min(each.at, recorded_at)  # A time a little ahead was stored as the present.
        return each.kind, each.animals, each.other_pen_id, each.note, when

    if not any(
        content(each, each.recorded_at or FOREVER) == content(entry, each.recorded_at or FOREVER)
        for each in earlier
        if each.pen_id == pen.id
    ):
        raise ServiceError("ALREADY_EXISTS", "that request id made another entry")


def _add(
    connection: Connection, farm_ids: dict[str, int], touched: dict[int, PenRow], entry: Entry
) -> None:
    old = books_of(connection, touched)
    zones = {pen.id: ZoneInfo(pen.time_zone) for pen in touched.values()}
    placed = place_in_days([entry], {}, (each for book in old.values() for each in book), zones)
    # A hand count shows the camera's bias, whatever comes after it.
    stated: Stated | None = "after" if entry.kind == "hand_count" else None
    try:
        books = {
            pen_id: with_additions(old[pen_id], new, stated, touched[pen_id].name, zones[pen_id])
            for pen_id, new in by_pen(placed).items()
        }
    except OverruledError as error:
        advice = "so it would not change the book. To change that count, give no date"
        raise ServiceError(error.code, f"{error}, {advice}") from None
    store(connection, farm_ids, touched, old, books)


def _require_own_import(connection: Connection, grant: Grant, batch: ColumnElement[bool]) -> None:
    """It names no farm, as the caller may have no way to know of the import's other farms."""
    named = select(farms.c.name).select_from(entries.join(pens).join(farms)).where(batch).distinct()
    if not grant.reaches(frozenset(connection.scalars(named))):
        raise ServiceError(
            "PERMISSION_DENIED",
            "that import also changed another farm's book, which you can't change; "
            "undo your own entries one by one, or ask someone who keeps both books",
        )


def _delete(connection: Connection, grant: Grant, doomed: ColumnElement[bool]) -> None:
    holds_one = pens.c.id.in_(select(entries.c.pen_id).where(doomed))
    touched = {pen.id: pen for pen in pens_where(connection, holds_one)}
    farm_names = {grant.farm(names.farm_name(pen.farm)) for pen in touched.values()}
    farm_ids = lock_farms(connection, farm_names)
    gone = _entries(connection, doomed)
    connection.execute(delete(entries).where(doomed))
    old = books_of(connection, touched)
    books = {pen_id: settled(book) for pen_id, book in old.items()}
    for pen in touched.values():
        check_range(books[pen.id], pen.name, ZoneInfo(pen.time_zone))
    store(connection, farm_ids, touched, old, books)
    if len({entry.request_id for entry in gone}) > 1:
        for farm, count in Counter(touched[entry.pen_id].farm for entry in gone).items():
            text = f"Deleted the {number_of(count, 'entry', 'entries')} that {gone[0].who} imported"
            note(connection, grant, farm_ids[farm], text)
        return
    for entry in gone:
        pen = touched[entry.pen_id]
        note(connection, grant, farm_ids[pen.farm], _deleted(entry, pen))


def _deleted(entry: Entry, pen: PenRow) -> str:
    when = to_datetime(entry.at, ZoneInfo(pen.time_zone)).strftime(
        "%Y-%m-%d" if entry.day_only else "%Y-%m-%d %H:%M"
    )
    parts = [f"{entry.kind.replace('_', ' ')} {entry.animals} on {when}"]
    parts += [f"entered by {entry.who}"] * bool(entry.who) + [f'"{entry.note}"'] * bool(entry.note)
    return f"Deleted from the book of pen {pen.name}: {', '.join(parts)}"


def _entries(
    connection: Connection, condition: ColumnElement[bool], limit: int | None = None
) -> list[Entry]:
    """Newest first."""
    query = (
        select(entries).select_from(entries.join(pens).join(farms)).where(condition).limit(limit)
    )
    rows = connection.execute(query.order_by(entries.c.at.desc(), entries.c.id.desc()))
    return [Entry(*row) for row in rows]


def _messages(connection: Connection, found: Sequence[Entry]) -> list[pb.Entry]:
    ids = {pen_id for entry in found for pen_id in (entry.pen_id, entry.other_pen_id) if pen_id}
    rows = {pen.id: pen for pen in pens_where(connection, pens.c.id.in_(ids))}
    pen_names = {pen.id: names.pen_name(pen.farm, pen.name) for pen in rows.values()}
    zones = {pen.id: ZoneInfo(pen.time_zone) for pen in rows.values()}
    return [
        pb.Entry(
            name=names.child_name(rows[entry.pen_id].farm, "entry", entry.id),
            pen=pen_names[entry.pen_id],
            kind=pb.Entry.Kind.Value(f"KIND_{entry.kind.upper()}"),
            animals=entry.animals or 0,
            other_pen=pen_names.get(entry.other_pen_id or 0, ""),
            time=timestamp(entry.at),
            note=entry.note,
            balance=entry.balance,
            date=day_of(entry, zones).isoformat() if entry.day_only else "",
            recorded_by=entry.who,
            record_time=timestamp(entry.recorded_at),
            source_id=entry.source_id,
        )
        for entry in found
    ]
