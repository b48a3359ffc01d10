"""`Client.book`: each pen's arrivals, sales, moves, deaths, hand counts and pauses."""

import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Literal, TypeAlias

from barncount.client.connection import Connection, stamp
from barncount.client.unknowns import with_unknowns
from barncount.v1 import book_pb2 as pb
from barncount.v1.book_pb2_grpc import BookServiceStub

EntryKind: TypeAlias = Literal["arrival", "sale", "death", "move", "hand-count"]
KINDS = {
    "arrival": pb.Entry.KIND_ARRIVAL,
    "sale": pb.Entry.KIND_SALE,
    "death": pb.Entry.KIND_DEATH,
    "move": pb.Entry.KIND_MOVE_OUT,
    "hand-count": pb.Entry.KIND_HAND_COUNT,
}


class Book:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, BookServiceStub(connection.channel)

    def record(
        self,
        pen: str,
        kind: EntryKind,
        animals: int,
        *,
        to: str = "",
        time: datetime | None = None,
        note: str = "",
        request_id: str = "",
    ) -> pb.Entry:
        """`to` is the pen that a move goes to."""
        entry = pb.Entry(
            pen=pen, kind=KINDS[kind], animals=animals, other_pen=to, time=stamp(time), note=note
        )
        request = pb.RecordEntryRequest(entry=entry, request_id=request_id or uuid.uuid4().hex)
        return self._connection.call(self._stub.RecordEntry, request).entry

    def of(self, pen: str) -> Iterator[pb.Entry]:
        for page in self._connection.pages(self._stub.ListEntries, pb.ListEntriesRequest(pen=pen)):
            yield from map(with_unknowns, page.entries)

    def delete(self, name: str) -> None:
        self._connection.call(self._stub.DeleteEntry, pb.DeleteEntryRequest(name=name))

    def pause(self, pen: str, until: datetime | None = None) -> None:
        """Without a time, it lasts until animals are booked in."""
        self._connection.call(
            self._stub.PausePen, pb.PausePenRequest(pen=pen, end_time=stamp(until))
        )

    def resume(self, pen: str) -> None:
        self._connection.call(self._stub.ResumePen, pb.ResumePenRequest(pen=pen))
