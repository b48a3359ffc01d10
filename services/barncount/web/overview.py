"""All farms, and one farm, with what needs attention first."""

import shlex
from collections import defaultdict
from contextlib import suppress
from urllib.parse import quote

from starlette.responses import Response

from barncount.client.export import daily_csv
from barncount.common.errors import ServiceError
from barncount.common.fields import last_part
from barncount.v1.aggregation_pb2 import TRUST_DOUBTFUL, PenInventory
from barncount.v1.alerts_pb2 import Alert
from barncount.v1.farms_pb2 import CameraState
from barncount.web.visit import Visit


def farms(visit: Visit) -> Response:
    alerts: dict[str, list[Alert]] = defaultdict(list)
    for alert in visit.client.alerts.of():
        alerts[alert.name.rpartition("/alerts/")[0]].append(alert)
    found = list(visit.client.farm_inventories())
    if len(found) == 1 and "all" not in visit.query:
        return visit.go_to("/farm", farm=last_part(found[0].farm))
    found.sort(key=lambda each: (not alerts[each.farm], all(map(_is_fine, each.pens))))
    return visit.page("farms", farms=found, alerts=alerts)


def farm(visit: Visit) -> Response:
    client, name = visit.client, visit.farm.name
    alerts, inventory = list(client.alerts.of(name)), client.farm_inventory(name)
    subjects = {alert.subject for alert in alerts}
    cameras = list(client.camera_states(name))
    offers = []
    with suppress(ServiceError):  # The counts are shown even while the training service is down.
        offers = [model for model in client.models.of(name) if model.offered_instead_of]
    return visit.page(
        "farm",
        offers=offers,
        shell_name=shlex.quote(name),
        alerts=sorted(alerts, key=lambda alert: alert.HasField("acknowledge_time")),
        subjects=subjects,
        down=[
            c for c in cameras if c.state != CameraState.STATE_ONLINE and c.camera not in subjects
        ],
        wrong_clocks=[camera for camera in cameras if camera.clock_error_seconds],
        pens=sorted(inventory.pens, key=lambda pen: (pen.pen not in subjects, _is_fine(pen))),
        totals=inventory.totals,
    )


def acknowledge(visit: Visit) -> Response:
    visit.client.alerts.acknowledge(visit.child("alert"))
    return visit.go_to("/farm", farm=visit.query["farm"])


def accept_view(visit: Visit) -> Response:
    """It goes on to show the zones, if the camera has any."""
    accepted, farm_id = visit.client.accept_view(visit.child("camera")), visit.query["farm"]
    if any(view.zone for view in accepted.views):
        outcome = "doubtful" if accepted.warnings else "carried"
        return visit.go_to("/zones", farm=farm_id, camera=visit.query["camera"], accepted=outcome)
    return visit.go_to("/farm", farm=farm_id)


def export(visit: Visit) -> Response:
    delimiter = ";" if "semicolons" in visit.query else ","
    content = daily_csv(
        visit.client, visit.farm.name, visit.moment("from"), visit.moment("to"), delimiter
    )
    name = quote(f"barncount-{visit.query['farm']}.csv", safe="")
    return Response(
        content,
        media_type="text/csv",
        headers={"content-disposition": f"attachment; filename*=UTF-8''{name}"},
    )


def _is_fine(pen: PenInventory) -> bool:
    is_current = pen.state in (PenInventory.STATE_FRESH, PenInventory.STATE_PAUSED)
    return is_current and pen.trust != TRUST_DOUBTFUL
