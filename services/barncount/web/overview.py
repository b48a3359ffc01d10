"""All farms, and one farm, with what needs attention first."""

import shlex
from collections import Counter, defaultdict
from contextlib import suppress

from starlette.responses import Response

from barncount.client.attention import read_head_count, read_standing
from barncount.client.export import daily_csv
from barncount.common.errors import ServiceError
from barncount.common.fields import farm_of, last_part
from barncount.domain.attention import head_counts, worst_first
from barncount.domain.names import farm_name
from barncount.v1.aggregation_pb2 import PenInventory
from barncount.web.cameras import camera_faults
from barncount.web.visit import Visit, download

_PENS_SHOWN = 10


def farms(visit: Visit) -> Response:
    overview = visit.client.overview()
    if len(overview.farms) == 1 and "all" not in visit.query:
        return visit.go_to("/farm", farm=last_part(overview.farms[0].farm))
    alerts = Counter(farm_name(farm_of(alert.name)) for alert in visit.client.alerts.of())
    found, pens = sorted(overview.farms, key=lambda each: not alerts[each.farm]), overview.attention
    return visit.page(
        "farms",
        totals=[read_head_count(count) for count in overview.head_counts],
        concerning=len(pens),
        attention=pens if "attention" in visit.query else pens[:_PENS_SHOWN],
        farms={each.farm: [read_head_count(c) for c in each.head_counts] for each in found},
        alerts=alerts,
    )


def farm(visit: Visit) -> Response:
    client, name = visit.client, visit.farm.name
    alerts, inventory = list(client.alerts.of(name)), client.farm_inventory(name)
    subjects = {alert.subject for alert in alerts}
    cameras = list(client.camera_states(name))
    offers = []
    with suppress(ServiceError):  # The counts are shown even while the training service is down.
        offers = [model for model in client.models.of(name) if model.offered_instead_of]
    barns = defaultdict(list)
    for pen in sorted(inventory.pens, key=lambda pen: (pen.pen not in subjects, _rank(pen))):
        barns[pen.barn].append(pen)
    return visit.page(
        "farm",
        offers=offers,
        shell_name=shlex.quote(name),
        alerts=sorted(alerts, key=lambda alert: alert.HasField("acknowledge_time")),
        subjects=subjects,
        camera_faults=camera_faults(visit.farm, cameras, alerts),
        wrong_clocks=[camera for camera in cameras if camera.clock_error_seconds],
        barns=[(barn, own, head_counts(map(read_standing, own))) for barn, own in barns.items()],
        totals=[read_head_count(count) for count in inventory.head_counts],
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
    farm = visit.farm.name if "farm" in visit.query else None
    delimiter = ";" if "semicolons" in visit.query else ","
    content = daily_csv(
        visit.client, farm, visit.query.get("from"), visit.query.get("to"), delimiter
    )
    return download(content, f"barncount-{visit.query.get('farm', 'farms')}.csv")


def _rank(pen: PenInventory) -> tuple[float, ...]:
    """The pens that are fine keep their places, however their counts waver."""
    return (0, *worst_first(read_standing(pen))) if pen.concern else (1,)
