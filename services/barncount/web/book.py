"""The herd book, its import, and pauses."""

import hashlib
import uuid
from datetime import date, datetime
from typing import Any, cast
from zoneinfo import ZoneInfo

from starlette.responses import JSONResponse, Response

from barncount.client.book import KINDS, EntryKind
from barncount.client.book_sheet import COLUMNS, entry_rows, other_pen
from barncount.common.errors import ServiceError
from barncount.common.fields import enum_word, farm_of, last_part
from barncount.common.text import csv_line
from barncount.domain.book_additions import Stated
from barncount.domain.dates import DateOrder
from barncount.domain.times import parse_time, parse_time_or_day
from barncount.web.forms import faults_of_files, multipart, whole_number
from barncount.web.visit import Visit, download, render

_ON_THE_CARD, _ON_A_PAGE = 10, 100
_CHOICES = {
    "date_order": 'choose under "Dates", above',
    "expected_count": 'choose "Change that count"',
}


def card(visit: Visit, pen: str) -> dict[str, Any]:
    """What book-card.html shows."""
    return {
        "book": _entries(visit, pen, _ON_THE_CARD),
        "request_id": uuid.uuid4().hex,
        "was_repeat": "repeat" in visit.query,
    }


def whole_book(visit: Visit) -> Response:
    book = _entries(visit, _scope(visit), _ON_A_PAGE, visit.query.get("older", ""))
    return visit.page("book", book=book, here=_place(visit), is_first="older" not in visit.query)


def export(visit: Visit) -> Response:
    rows = entry_rows(visit.client.book.of(_scope(visit)), visit.client.zone_of)
    lines = (csv_line(COLUMNS), *(csv_line(row.values()) for row in rows))
    content = "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig")
    return download(content, "-".join(["book", *_place(visit).values()]) + ".csv")


def pens_elsewhere(visit: Visit) -> Response:
    """By farm, the other farms' pens that a move could go to."""
    found = {
        last_part(farm.name): [
            (f"{farm.name}/pens/{pen.id}", pen.id)
            for pen in visit.client.get_farm(farm.name).pens
            if enum_word(pen, "species") == visit.query.get("species")
        ]
        for farm in visit.client.list_farms()
        if farm.name != visit.farm.name and visit.may("keep", farm.name)
    }
    return JSONResponse([(farm, pens) for farm, pens in found.items() if pens])


def record_entry(visit: Visit) -> Response:
    form = visit.form
    if form.get("kind") not in KINDS or (animals := whole_number(form, "animals")) is None:
        raise ServiceError("INVALID_ARGUMENT", "say what happened, and to how many animals")
    kind, time, note = cast(EntryKind, form["kind"]), _when(visit), form.get("note", "")
    to = form.get("to", "") if kind == "move" else ""
    # After a lost answer, the same entry is not made twice, and a different one is made.
    content = [form.get("request_id") or uuid.uuid4().hex, kind, animals, to, time, note]
    request_id = hashlib.sha256(repr(content).encode()).hexdigest()
    entry = visit.client.book.record(
        visit.child("pen"), kind, animals, to=to, time=time, note=note, request_id=request_id
    )
    return visit.go_to("/pen", **_place(visit), **({"repeat": 1} if entry.is_repeat else {}))


def delete_entry(visit: Visit) -> Response:
    visit.client.book.delete(visit.query.get("entry", ""), whole_import="import" in visit.query)
    if "card" in visit.query:
        return visit.go_to("/pen", **_place(visit))
    return visit.go_to("/book", **_place(visit))


def import_form(visit: Visit) -> Response:
    farms = [last_part(f.name) for f in visit.client.list_farms() if visit.may("keep", f.name)]
    return visit.page("book-import", farms=farms)


def import_file(visit: Visit) -> Response:
    form, files = multipart(visit)
    if len(files) != 1:
        raise ServiceError("INVALID_ARGUMENT", "choose one file")
    file, content = files[0]
    try:
        imported = visit.client.book.import_file(
            file,
            content,
            farm=form.get("for", ""),
            date_order=cast(DateOrder | None, form.get("date_order")),
            expected_count=cast(Stated | None, form.get("expected_count")),
            validate_only="save" not in form,
            advice=_CHOICES,
        )
    except ServiceError as error:
        return faults_of_files(error)
    return render("book-imported", file=file, imported=imported)


def pause(visit: Visit) -> Response:
    until = parse_time(visit.form["until"], visit.zone) if "until" in visit.form else None
    visit.client.book.pause(visit.child("pen"), until)
    return visit.go_to("/pen", **_place(visit))


def resume(visit: Visit) -> Response:
    visit.client.book.resume(visit.child("pen"))
    return visit.go_to("/pen", **_place(visit))


def _place(visit: Visit) -> dict[str, str]:
    return {name: visit.query[name] for name in ("farm", "pen") if name in visit.query}


def _scope(visit: Visit) -> str:
    if "pen" in visit.query:
        return visit.child("pen")
    return visit.farm.name if "farm" in visit.query else ""


def _entries(visit: Visit, scope: str, size: int, token: str = "") -> dict[str, Any]:
    """What book-entries.html shows."""
    page = visit.client.book.page(scope, size, token)
    farms = [visit.farm] if scope else visit.client.list_farms()
    zones = {last_part(farm.name): ZoneInfo(farm.time_zone) for farm in farms}
    rows = [
        {
            "entry": entry,
            "farm": (farm := farm_of(entry.pen)),
            "zone": zones[farm],
            "other": other_pen(entry),
            "may_undo": visit.may("keep", f"farms/{farm}"),
        }
        for entry in page.entries
    ]
    return {"rows": rows, "older": page.next_page_token}


def _when(visit: Visit) -> datetime | date | None:
    day, clock = visit.form.get("day"), visit.form.get("clock")
    if clock:
        return parse_time(f"{day or datetime.now(visit.zone).date()}T{clock}", visit.zone)
    return parse_time_or_day(day, visit.zone) if day else None
