"""`Client.book`: each pen's arrivals, sales, moves, deaths, hand counts and pauses."""

import uuid
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Literal, TypeAlias

from barncount.client import book_sheet
from barncount.client.connection import Connection, stamp
from barncount.client.unknowns import with_unknowns
from barncount.common.spreadsheet import MAX_SHEET_BYTES
from barncount.domain import names
from barncount.domain.book_additions import Stated
from barncount.domain.dates import DateOrder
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
_LARGE_PAGE = 1000
_ARGUMENTS = {
    "date_order": 'pass date_order="dmy" or "mdy"',
    "expected_count": 'pass expected_count="before"',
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
        time: datetime | date | None = None,
        note: str = "",
        request_id: str = "",
    ) -> pb.Entry:
        """`to` is the pen that a move goes to. `time` is a date where only the day is known."""
        entry = pb.Entry(
            pen=pen,
            kind=KINDS[kind],
            animals=animals,
            other_pen=to,
            time=stamp(time) if isinstance(time, datetime) else None,
            date=time.isoformat() if time and not isinstance(time, datetime) else "",
            note=note,
        )
        request = pb.RecordEntryRequest(entry=entry, request_id=request_id or uuid.uuid4().hex)
        return self._connection.call(self._stub.RecordEntry, request).entry

    def import_file(
        self,
        file: str | Path,
        content: bytes | None = None,
        *,
        farm: str = "",
        date_order: DateOrder | None = None,
        expected_count: Stated | None = None,
        validate_only: bool = False,
        advice: Mapping[str, str] = _ARGUMENTS,
    ) -> book_sheet.Imported:
        """Record the new rows of a CSV or XLSX file, all or none. Faults come one to a line.

        `farm` is for rows that name none. `advice` tells your user how to give the two choices.
        """
        if content is None:
            with open(file, "rb") as opened:
                content = opened.read(MAX_SHEET_BYTES + 1)
        request = pb.ImportEntriesRequest(
            file=Path(file).name,
            date_order=date_order or "",
            expected_count=expected_count or "",
            validate_only=validate_only,
        )
        ignored = book_sheet.add_rows(request, content, farm.removeprefix("farms/"))
        response = self._connection.call(self._stub.ImportEntries, request)
        book_sheet.raise_faults(request.file, response.faults, advice)
        return book_sheet.Imported(with_unknowns(response), ignored, advice)

    def of(self, scope: str = "") -> Iterator[pb.Entry]:
        """The entries of a pen or a farm, or else of all of the key's farms, newest first."""
        for page in self._connection.pages(self._stub.ListEntries, _listing(scope, _LARGE_PAGE)):
            yield from map(with_unknowns, page.entries)

    def page(self, scope: str, size: int, token: str = "") -> pb.ListEntriesResponse:
        return self._connection.call(self._stub.ListEntries, _listing(scope, size, token))

    def delete(self, name: str, *, whole_import: bool = False) -> None:
        request = pb.DeleteEntryRequest(name=name, whole_import=whole_import)
        self._connection.call(self._stub.DeleteEntry, request)

    def pause(self, pen: str, until: datetime | None = None) -> None:
        """Without a time, it lasts until animals are booked in."""
        self._connection.call(
            self._stub.PausePen, pb.PausePenRequest(pen=pen, end_time=stamp(until))
        )

    def resume(self, pen: str) -> None:
        self._connection.call(self._stub.ResumePen, pb.ResumePenRequest(pen=pen))


def _listing(scope: str, size: int, token: str = "") -> pb.ListEntriesRequest:
    farm, pen = (scope, "") if names.kind_of(scope) == "farm" else ("", scope)
    return pb.ListEntriesRequest(farm=farm, pen=pen, page_size=size, page_token=token)
