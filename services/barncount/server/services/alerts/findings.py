"""What one check of a farm finds, and the findings on its cameras."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from barncount.domain import names
from barncount.domain.alerts import Bias, Kind
from barncount.domain.times import FOREVER, MINUTE, SECOND, Micros, find_zone
from barncount.domain.trust import Witness, disagreement, disputed
from barncount.server.services.alerts.live_counts import hours_of
from barncount.server.store.camera_states import CameraState, camera_states
from barncount.server.store.lookup import FarmRow, PenRow
from barncount.server.store.schema.farms import cameras, views

_CAMERA_HOLD = 10 * MINUTE
_DOWN = ("offline", "frozen", "unusable")


class Evidence(NamedTuple):
    """A picture that an alert shows."""

    caption: str
    camera: str
    captured_at: Micros
    drawn: Literal["count", "second opinion"] | None = None


@dataclass(frozen=True)
class Finding:
    kind: Kind
    subject: str
    holds: bool | None
    """None leaves an open alert open, and opens none."""
    message: str = ""
    hold: Micros = 0
    """How long `holds` must stay true before the alert opens, or false before it resolves."""
    pictures: Sequence[Evidence] = ()
    pens: Sequence[str] = ()
    """Where the subject is a camera: the short names of the pens that it views."""
    always_worded: bool = False
    """Its message replaces that of an open alert even while `holds` is None."""


def doubt_findings(
    pen: PenRow, witnesses: Sequence[Witness], bias: Bias | None
) -> Iterator[Finding]:
    for witness, opinion in disputed(witnesses, bias)[:1]:
        camera, at = names.camera_name(pen.farm, witness.camera), witness.shown_at or opinion.at
        pictures = [
            Evidence("The model that counts", camera, at, "count"),
            Evidence("The thorough model", camera, at, "second opinion"),
        ]
        name = names.pen_name(pen.farm, pen.name)
        yield Finding("doubtful", name, True, disagreement(witness, opinion), pictures=pictures)


def camera_findings(
    connection: Connection, farm: FarmRow, pens: Sequence[PenRow], moment: Micros
) -> Iterator[Finding]:
    """`pens` leaves out the paused ones. A camera that views no other raises no alert."""
    by_id, zone = {pen.id: pen for pen in pens}, find_zone(farm.time_zone)
    current = select(views.c.camera_id, views.c.pen_id).where(
        views.c.pen_id.in_(by_id), views.c.until == FOREVER
    )
    viewed: dict[int, list[PenRow]] = defaultdict(list)
    for camera_id, pen_id in connection.execute(current):
        viewed[camera_id].append(by_id[pen_id])
    states = [
        state
        for state in camera_states(connection, cameras.c.farm_id == farm.id, moment=moment)
        if state.state != "waiting" and state.id in viewed
    ]
    hold = min([_CAMERA_HOLD, *(pen.alert_after_seconds * SECOND for pen in pens)])
    link_is_down = _link_is_down(states, moment - hold)
    yield Finding(
        "link",
        names.farm_name(farm.name),
        link_is_down,
        f"None of its {len(states)} cameras is sending pictures.",
        hold,
    )
    for camera in states:
        holds: bool | None = camera.state in _DOWN
        is_lit = any(hours_of(pen).open_for(moment, zone) for pen in viewed[camera.id])
        if holds and (link_is_down or not (is_lit or camera.state == "offline")):
            holds = None
        name, reason = (
            names.camera_name(farm.name, camera.name),
            camera.reason.removeprefix("frozen: "),
        )
        own = sorted({pen.name for pen in viewed[camera.id]})
        yield Finding("camera", name, holds, f"It is {camera.state}: {reason}.", hold, pens=own)
        if (sight := camera.sight).is_moved:
            pictures = [
                Evidence("Before", name, sight.steady_at),
                Evidence("After", name, sight.checked_at),
            ]
            message = f"{sight.reason.capitalize()}. Its frames get no count."
            yield Finding("moved", name, True, message, pictures=pictures, pens=own)


def _link_is_down(states: Sequence[CameraState], since: Micros) -> bool:
    """Cameras go offline one by one, so those that are merely silent count too."""
    silent = all(s.state == "offline" or (s.last_frame or 0) < since for s in states)
    return len(states) > 1 and silent and any(s.state == "offline" for s in states)
