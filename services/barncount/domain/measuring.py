"""The floor area of each view, from the rectangle that its camera was given."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from barncount.common.errors import ServiceError
from barncount.domain.farm import Farm, View

_SLIP = 1.15
"""Views that measure up to this much more than their whole pen are taken to show just that."""


def measured(farm: Farm, stored: Farm | None) -> Farm:
    """A measured area replaces a stated one.

    A pen without areas gets none until it has its own, and all of its views have one. So its
    cameras can be measured one by one.
    """
    had_areas = {view.pen for _, view in _chicken_views(stored or farm) if view.floor_area_m2}
    views: dict[str, list[View]] = defaultdict(list)
    floors: dict[str, dict[str, float]] = defaultdict(dict)
    for name, view in _chicken_views(farm):
        views[view.pen].append(view)
        if area := _measure(farm, name, view):
            floors[view.pen][view.floor] = max(area, floors[view.pen].get(view.floor, 0))
    areas: dict[tuple[str, str], float] = {}
    for pen, own in floors.items():
        whole = farm.pens[pen].floor_area_m2
        is_complete = whole and all(v.floor in own or v.floor_area_m2 for v in views[pen])
        if is_complete or pen in had_areas:
            excess = _excess(pen, sum(own.values()), whole)
            areas |= {(pen, floor): float(f"{area / excess:.4g}") for floor, area in own.items()}

    def with_area(view: View) -> View:
        return replace(view, floor_area_m2=areas.get((view.pen, view.floor), view.floor_area_m2))

    cameras = {n: replace(c, views=tuple(map(with_area, c.views))) for n, c in farm.cameras.items()}
    return replace(farm, cameras=cameras)


def _chicken_views(farm: Farm) -> Iterator[tuple[str, View]]:
    houses = {name for name, pen in farm.pens.items() if pen.species == "chicken"}
    return ((n, view) for n, c in farm.cameras.items() for view in c.views if view.pen in houses)


def _excess(pen: str, in_view: float, whole: float | None) -> float:
    if whole and in_view > _SLIP * whole:
        raise ServiceError(
            "INVALID_ARGUMENT",
            f"by their rectangles, the cameras see {in_view:,.1f} m² of {pen}, which has only "
            f"{whole:,g} m². Check the sides, or draw a zone round the pen's own floor",
        )
    return max(1, in_view / (whole or in_view))


def _measure(farm: Farm, camera: str, view: View) -> float | None:
    if not (rectangle := farm.cameras[camera].rectangle):
        return None
    if (area := rectangle.area_m2(view.zone)) is None:
        raise ServiceError(
            "INVALID_ARGUMENT",
            f"by its rectangle, camera {camera} sees too far into {view.pen} to be measured. "
            "Check the four corners, or first draw a zone round the near part of the floor",
        )
    return area
