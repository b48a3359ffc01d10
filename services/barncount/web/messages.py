"""Where alerts and daily summaries are sent."""

from typing import Any

from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.web.forms import whole_number
from barncount.web.visit import Visit


def page(visit: Visit) -> Response:
    return visit.page(
        "messages",
        destinations=list(visit.client.destinations.of()),
        farms=[farm.name for farm in visit.client.list_farms() if visit.may("manage", farm.name)],
        sent=visit.query.get("sent"),
    )


def add(visit: Visit) -> Response:
    """It is kept only if a test arrives, so that a typo is mended while it is still in the form."""
    destinations, farm = visit.client.destinations, visit.form.get("for")
    made = destinations.create(visit.form.get("url", ""), [farm] if farm else [], **_choices(visit))
    try:
        destinations.test(made.name)
    except ServiceError:
        destinations.delete(made.name)
        raise
    return visit.go_to("/messages", sent=made.name)


def change(visit: Visit) -> Response:
    visit.client.destinations.update(visit.query.get("name", ""), **_choices(visit))
    return visit.go_to("/messages")


def test(visit: Visit) -> Response:
    name = visit.query.get("name", "")
    visit.client.destinations.test(name, summary="summary" in visit.query)
    return visit.go_to("/messages", sent=name)


def delete(visit: Visit) -> Response:
    visit.client.destinations.delete(visit.query.get("name", ""))
    return visit.go_to("/messages")


def _choices(visit: Visit) -> dict[str, Any]:
    form = visit.form
    hour = whole_number(form, "summary_hour")
    return {"label": form.get("label", ""), "alerts": "alerts" in form, "summary_hour": hour}
