"""A camera's zones and its rectangle, moved with its picture."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from barncount.common.errors import ServiceError
from barncount.domain.farm import Corners, View
from barncount.vision.alignment import Motion, carry
from barncount.vision.floor import Rectangle
from barncount.vision.zones import area_of, clipped

_MOSTLY = 0.95


@dataclass(frozen=True)
class Carried:
    views: tuple[View, ...]
    warnings: list[str]


def carry_views(
    views: tuple[View, ...], motion: Motion | None, old_zones: Collection[Corners]
) -> Carried:
    """Only `old_zones` are moved. Any other zone has been drawn on the new picture."""
    carried, warnings = [], []
    for view in views:
        if not view.zone:
            warnings.append(f"Check that the picture shows all of {view.pen}, and no other pen.")
        elif view.zone in old_zones and motion is None:
            warnings.append(f"The pictures don't match, so draw the zone of {view.pen} again.")
        elif view.zone in old_zones and motion:
            moved = [(x, y) for x, y in carry(np.array(view.zone), motion.matrix).tolist()]
            zone = tuple(dict.fromkeys((round(x, 4), round(y, 4)) for x, y in clipped(moved)))
            if (share := area_of(zone) / area_of(moved)) < 1 - _MOSTLY:
                raise ServiceError(
                    "FAILED_PRECONDITION",
                    f"{view.pen} is out of the picture; turn the camera back, or redraw its zone",
                )
            if share < _MOSTLY:
                warnings.append(f"{1 - share:.0%} of {view.pen} is now outside the picture.")
            view = replace(view, zone=zone)
        carried.append(view)
    return Carried(tuple(carried), warnings)


def carry_rectangle(
    rectangle: Rectangle | None, motion: Motion | None, old: Collection[Rectangle | None]
) -> tuple[Rectangle | None, list[str]]:
    """With the warnings. One that is not among the `old` has been tapped on the new picture."""
    if rectangle is None or rectangle not in old:
        return rectangle, []
    if motion:
        corners = carry(np.array(rectangle.corners), motion.matrix).round(4).tolist()
        moved = rectangle._replace(corners=tuple(map(tuple, corners)))
        if not moved.fault:
            return moved, []
    return None, ["Measure the floor again. Until then, the area in view stays as it was."]
