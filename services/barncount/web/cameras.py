"""The cameras that need attention, for a farm's page and a pen's."""

from collections.abc import Iterable
from typing import NamedTuple

from barncount.common.fields import enum_word, last_part
from barncount.domain.setup_words import in_plain_words, listed
from barncount.v1.alerts_pb2 import Alert
from barncount.v1.farms_pb2 import CameraState, Farm


class CameraFault(NamedTuple):
    camera: str
    pens: list[str]
    text: str
    needs_zones: bool


def camera_faults(
    farm: Farm, states: Iterable[CameraState], alerts: Iterable[Alert]
) -> list[CameraFault]:
    """Without those that an alert tells of."""
    told, views = {alert.subject for alert in alerts}, {c.id: c.views for c in farm.cameras}
    faults = []
    for state in (each for each in states if told.isdisjoint([farm.name, each.camera])):
        own = list(views.get(camera := last_part(state.camera), ()))
        pens, word = [*dict.fromkeys(view.pen for view in own)], enum_word(state, "state")
        undrawn = {view.pen for view in own if len(own) > 1 and not view.zone}
        # Zones are drawn on a picture, so a camera without one is mended first.
        if undrawn and word in ("online", "unusable"):
            faults.append(CameraFault(camera, pens, f"has no zone for {listed(undrawn)}", True))
        elif word != "online":
            text = f"is {word}: {in_plain_words(state.reason.replace('frozen: ', ''))}"
            faults.append(CameraFault(camera, pens, text, False))
    return faults
