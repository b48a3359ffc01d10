"""A pen's herd book and pauses."""

import uuid
from itertools import islice
from typing import Any, cast

from starlette.responses import Response

from barncount.client.book import KINDS, EntryKind
from barncount.common.errors import ServiceError
from barncount.domain.times import parse_time
from barncount.web.forms import whole_number
from barncount.web.visit import Visit

_ENTRIES_SHOWN = 30


def card(visit: Visit, pen: str) -> dict[str, Any]:
    """What book-card.html shows."""
    entries = list(islice(visit.client.book.of(pen), _ENTRIES_SHOWN))
    return {"entries": entries, "request_id": uuid.uuid4().hex}


def record_entry(visit: Visit) -> Response:
    form = visit.form
    if form.get("kind") not in KINDS or (animals := whole_number(form, "animals")) is None:
        raise ServiceError("INVALID_ARGUMENT", "say what happened, and to how many animals")
    is_move = form["kind"] == "move" and "to" in form
    visit.client.book.record(
        visit.child("pen"),
        cast(EntryKind, form["kind"]),
        animals,
        to=f"{visit.farm.name}/pens/{form['to']}" if is_move else "",
        time=parse_time(form["time"], visit.zone) if "time" in form else None,
        note=form.get("note", ""),
        request_id=form.get("request_id", ""),
    )
    return visit.go_to("/pen", farm=visit.query["farm"], pen=visit.query["pen"])


def delete_entry(visit: Visit) -> Response:
    visit.client.book.delete(f"{visit.farm.name}/entries/{visit.query.get('entry')}")
    return visit.go_to("/pen", farm=visit.query["farm"], pen=visit.query.get("pen", ""))


def pause(visit: Visit) -> Response:
    until = parse_time(visit.form["until"], visit.zone) if "until" in visit.form else None
    visit.client.book.pause(visit.child("pen"), until)
    return visit.go_to("/pen", farm=visit.query["farm"], pen=visit.query["pen"])


def resume(visit: Visit) -> Response:
    visit.client.book.resume(visit.child("pen"))
    return visit.go_to("/pen", farm=visit.query["farm"], pen=visit.query["pen"])
