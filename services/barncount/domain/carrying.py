"""A camera's zones, moved with its picture."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from barncount.common.errors import ServiceError
from barncount.domain.farm import Corners, View
from barncount.vision.alignment import Motion, carry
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
