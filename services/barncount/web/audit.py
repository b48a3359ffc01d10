"""Who changed what, and when."""

from zoneinfo import ZoneInfo

from starlette.responses import Response

from barncount.web.visit import Visit


def events(visit: Visit) -> Response:
    farm = visit.farm.name if "farm" in visit.query else ""
    page = visit.client.audit.page(farm, visit.query.get("older", ""))
    found = [(event, ZoneInfo(event.time_zone)) for event in page.events]
    return visit.page("audit", events=found, older=page.next_page_token)
