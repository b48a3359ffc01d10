"""BookService."""

import uuid
from collections.abc import Iterable, Sequence
from functools import partial

from sqlalchemy import Connection, delete, select

from barncount.client.wire import micros, timestamp
from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.domain.book import Entry, Kind
from barncount.domain.pauses import Pause
from barncount.domain.times import DAY, FOREVER, MINUTE, Micros, now
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.services.alerts.hand_counts import find_bias
from barncount.server.services.alerts.live_counts import LiveCounts
from barncount.server.services.alerts.watcher import store_bias
from barncount.server.store.alerts import check_soon
from barncount.server.store.book import add_entry, entries_of, settle
from barncount.server.store.database import Database
from barncount.server.store.lookup import (
    PenRow,
    find_farm,
    find_pen,
    not_found,
    pens_where,
    view_revisions,
)
from barncount.server.store.opinions import ask_again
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
_MAX_ANIMALS, _MAX_TEXT = 10_000_000, 200
_LONGEST_PAUSE = 366 * DAY


class BookService:
    descriptor = pb.DESCRIPTOR.services_by_name["BookService"]

    def __init__(self, database: Database) -> None:
        self._database = database

    @needs("manage")
    def record_entry(self, request: pb.RecordEntryRequest, grant: Grant) -> pb.RecordEntryResponse:
        entry, request_id = request.entry, request.request_id or uuid.uuid4().hex
        farm, name = grant.child(entry.pen, "pen")
        if problem := _problem(entry, request_id):
            raise ServiceError("INVALID_ARGUMENT", problem)
        kind, at = _KINDS[entry.kind], min(micros(entry.time) or FOREVER, now())
        with self._database.write() as connection:
            farm_id, pen = _locked(connection, farm), find_pen(connection, farm, name)
            other = None
            if entry.other_pen:
                other = find_pen(connection, *grant.child(entry.other_pen, "pen"))
            if other and (other.id == pen.id or (other.farm, other.species) != (farm, pen.species)):
                raise ServiceError(
                    "INVALID_ARGUMENT", "a move must go to another pen of the same farm and species"
                )
            touched = [pen, other] if other else [pen]
            if removed := [each for each in touched if each.removed]:
                raise not_found(names.pen_name(farm, removed[0].name))
            repeated = (
                entries.c.pen_id.in_([each.id for each in touched]),
                entries.c.request_id == request_id,
            )
            if not connection.scalar(select(entries.c.id).where(*repeated)):
                add = partial(add_entry, connection, note=entry.note, request_id=request_id)
                add(pen.id, at, kind, entry.animals, other_pen_id=other and other.id)
                if other:
                    add(other.id, at, "move_in", entry.animals, other_pen_id=pen.id)
                _settle(connection, farm_id, touched)
                if other or kind == "arrival":
                    _welcome(connection, other or pen, at)
            made = [e for e in entries_of(connection, pen.id) if e.request_id == request_id]
            if [(each.kind, each.animals) for each in made] != [(kind, entry.animals)]:
                raise ServiceError("ALREADY_EXISTS", "that request id made another entry")
            if made[0].balance is None:
                raise ServiceError(
                    "FAILED_PRECONDITION",
                    f"{pen.name} has no count in its book at that time; enter a hand count first",
                )
            return pb.RecordEntryResponse(entry=_messages(connection, pen, made)[0])

    @needs("read")
    def list_entries(self, request: pb.ListEntriesRequest, grant: Grant) -> pb.ListEntriesResponse:
        page = Page(request, tuple[Number, Number], (FOREVER, 0))
        with self._database.read() as connection:
            pen = find_pen(connection, *grant.child(request.pen, "pen"))
            older = [
                e for e in reversed(entries_of(connection, pen.id)) if (e.at, e.id) < page.after
            ]
            found, token = page.cut(older, lambda entry: (entry.at, entry.id))
            return pb.ListEntriesResponse(
                entries=_messages(connection, pen, found), next_page_token=token
            )

    @needs("manage")
    def delete_entry(self, request: pb.DeleteEntryRequest, grant: Grant) -> pb.DeleteEntryResponse:
        farm, number = grant.numbered(request.name, "entry")
        with self._database.write() as connection:
            farm_id = _locked(connection, farm)
            own = (
                select(entries).join(pens).where(entries.c.id == number, pens.c.farm_id == farm_id)
            )
            if not (entry := connection.execute(own).first()):
                raise not_found(request.name)
            pen_ids = [entry.pen_id, entry.other_pen_id or entry.pen_id]
            halves = entries.c.pen_id.in_(pen_ids), entries.c.request_id == entry.request_id
            connection.execute(delete(entries).where(*halves))
            _settle(connection, farm_id, pens_where(connection, pens.c.id.in_(pen_ids)))
        return pb.DeleteEntryResponse()

    @needs("manage")
    def pause_pen(self, request: pb.PausePenRequest, grant: Grant) -> pb.PausePenResponse:
        pen, until = grant.child(request.pen, "pen"), FOREVER
        if (
            request.HasField("end_time")
            and not 0 < (until := micros(request.end_time)) - now() <= _LONGEST_PAUSE
        ):
            raise ServiceError(
                "INVALID_ARGUMENT", "a pause must end in the future, and within a year"
            )
        self._pause_until(*pen, until)
        return pb.PausePenResponse()

    @needs("manage")
    def resume_pen(self, request: pb.ResumePenRequest, grant: Grant) -> pb.ResumePenResponse:
        self._pause_until(*grant.child(request.pen, "pen"), None)
        return pb.ResumePenResponse()

    def _pause_until(self, farm: str, name: str, until: Micros | None) -> None:
        """None ends a pause, and starts none."""
        with self._database.write() as connection:
            farm_id, pen, moment = (
                _locked(connection, farm),
                find_pen(connection, farm, name),
                now(),
            )
            if pen.removed:
                raise not_found(names.pen_name(farm, name))
            if pen.pause.covers(moment):
                set_pause(connection, pen.id, Pause(pen.pause.since, until or moment))
            elif until:
                set_pause(connection, pen.id, Pause(moment, until))
            check_soon(connection, farm_id)


def _problem(entry: pb.Entry, request_id: str) -> str | None:
    least = 0 if entry.kind == pb.Entry.KIND_HAND_COUNT else 1
    if entry.kind not in _KINDS:
        return "an entry is an arrival, a sale, a death, a move out or a hand count"
    if not least <= entry.animals <= _MAX_ANIMALS:
        return f"its animals must be from {least} to {_MAX_ANIMALS:,}"
    if bool(entry.other_pen) != (entry.kind == pb.Entry.KIND_MOVE_OUT):
        return "a move needs the pen that it goes to, and no other entry has one"
    if micros(entry.time) > now() + 5 * MINUTE:
        return "its time is in the future"
    if any(len(text) > _MAX_TEXT or not text.isprintable() for text in (entry.note, request_id)):
        return f"a note or a request id is up to {_MAX_TEXT} printable characters"
    return None


def _locked(connection: Connection, farm: str) -> int:
    farm_id = find_farm(connection, farm).id
    connection.execute(select(farms.c.id).filter_by(id=farm_id).with_for_update(key_share=True))
    return farm_id


def _settle(connection: Connection, farm_id: int, touched: Iterable[PenRow]) -> None:
    for pen in touched:
        if not all(0 <= (balance or 0) <= _MAX_ANIMALS for balance in settle(connection, pen.id)):
            raise ServiceError(
                "FAILED_PRECONDITION",
                f"that would leave the book of {pen.name} below 0, or over {_MAX_ANIMALS:,}",
            )
        live = LiveCounts(
            connection, pen, view_revisions(connection, "pen", [pen.id])[pen.id], now()
        )
        store_bias(connection, pen.id, find_bias(live, entries_of(connection, pen.id)))
    check_soon(connection, farm_id)


def _welcome(connection: Connection, pen: PenRow, at: Micros) -> None:
    """Animals have been booked into the pen, which is as it was before that."""
    # The page gives times in whole minutes.
    ends_a_pause = pen.pause.until == FOREVER and at > pen.pause.since - MINUTE
    if ends_a_pause:
        set_pause(connection, pen.id, Pause(pen.pause.since, now()))
    ask_again(connection, pen.id, forget=ends_a_pause or pen.booked == 0)


def _messages(connection: Connection, pen: PenRow, found: Sequence[Entry]) -> list[pb.Entry]:
    others = pens_where(connection, pens.c.id.in_({entry.other_pen_id or 0 for entry in found}))
    other_names = {other.id: names.pen_name(other.farm, other.name) for other in others}
    return [
        pb.Entry(
            name=names.child_name(pen.farm, "entry", entry.id),
            pen=names.pen_name(pen.farm, pen.name),
            kind=pb.Entry.Kind.Value(f"KIND_{entry.kind.upper()}"),
            animals=entry.animals or 0,
            other_pen=other_names.get(entry.other_pen_id or 0, ""),
            time=timestamp(entry.at),
            note=entry.note,
            balance=entry.balance,
        )
        for entry in found
    ]
