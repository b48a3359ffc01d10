"""Which part of which pen a view sees. The page asks that, and names the floors itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import NamedTuple

from barncount.common.errors import ServiceError
from barncount.v1 import farms_pb2 as pb
from barncount.v1.common_pb2 import SPECIES_CHICKEN, Point


class Place(NamedTuple):
    """An option of a list."""

    pen: str
    floor: str
    """One that other cameras see, or empty for a floor of its own."""
    label: str
    has_chickens: bool

    @property
    def value(self) -> str:
        return f"{self.pen}/{self.floor}"


def places_for(farm: pb.Farm, camera: str = "") -> list[Place]:
    floors, places = _floors(farm, camera), []
    for pen in farm.pens:
        shared = floors[pen.id]
        labels = {f: f"{pen.id}: the same animals as {', '.join(by)}" for f, by in shared.items()}
        labels[""] = f"{pen.id}: another part of it" if shared else pen.id
        has_chickens = pen.species == SPECIES_CHICKEN
        places += [Place(pen.id, f, label, has_chickens) for f, label in labels.items()]
    return places


def place_of(farm: pb.Farm, camera: str, view: pb.View) -> str:
    return f"{view.pen}/{view.floor if view.floor in _floors(farm, camera)[view.pen] else ''}"


def view_at(place: str, zone: Iterable[Point], area: float | None) -> pb.View:
    pen, _, floor = place.partition("/")
    return pb.View(pen=pen, floor=floor, zone=zone, floor_area_m2=area)


def with_views(farm: pb.Farm, camera: pb.Camera, views: Sequence[pb.View]) -> list[pb.Camera]:
    """Give the camera these views. Returns it, and the cameras that share a pen with it."""
    pens, shared = Counter(view.pen for view in views), _floors(farm, camera.id)
    others = [c for c in farm.cameras if c.id != camera.id and any(v.pen in pens for v in c.views)]
    theirs = defaultdict(list)
    for other in others:
        for view in (view for view in other.views if view.pen in pens):
            view.floor = view.floor or other.id
            theirs[view.pen, view.floor].append(view)
    taken = set(theirs)
    houses = {pen.id for pen in farm.pens if pen.species == SPECIES_CHICKEN}
    for view in views:
        if view.pen not in houses:  # The page hides the field, but still sends it.
            view.ClearField("floor_area_m2")
        if view.floor:
            _share_area(view, theirs[view.pen, view.floor])
            continue
        is_alone = pens[view.pen] == 1 and not shared[view.pen]
        earlier = (old.floor for old in camera.views if old.pen == view.pen and old.floor)
        new = (f"{camera.id[:58]} {number}" for number in count(2))
        floors = chain(earlier, ["" if is_alone else camera.id], new)
        view.floor = next(floor for floor in floors if (view.pen, floor) not in taken)
        taken.add((view.pen, view.floor))
    del camera.views[:]
    camera.views.extend(views)
    return [*others, camera]


def _share_area(view: pb.View, others: list[pb.View]) -> None:
    """Views of one floor have one area."""
    if not others:
        raise ServiceError("ABORTED", f"the cameras of {view.pen} have changed; reload the page")
    area = view.floor_area_m2 or others[0].floor_area_m2
    for each in (view, *others) if area else ():
        each.floor_area_m2 = area


def _floors(farm: pb.Farm, but: str) -> dict[str, dict[str, list[str]]]:
    """Each pen's floors, with their cameras. A floor without a name will get its camera's."""
    floors: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for camera in farm.cameras:
        for view in camera.views if camera.id != but else ():
            floors[view.pen].setdefault(view.floor or camera.id, []).append(camera.id)
    return floors
