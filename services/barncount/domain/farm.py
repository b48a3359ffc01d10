"""A farm as its operator describes it, and how a new description updates the stored one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeAlias

from barncount.domain import names
from barncount.domain.species import Species
from barncount.vision.floor import Rectangle

Corners: TypeAlias = tuple[tuple[float, float], ...]

DEFAULT_WINDOW_SECONDS = 300
DEFAULT_ALERT_AFTER_SECONDS = 6 * 3600
DEFAULT_EVERY_SECONDS = 10.0


@dataclass(frozen=True)
class Pen:
    species: Species
    floor_area_m2: float | None = None
    expected_count: int | None = None
    window_seconds: int = DEFAULT_WINDOW_SECONDS
    alert_after_seconds: int = DEFAULT_ALERT_AFTER_SECONDS
    counting_hours: str = ""
    mean_weight_kg: float | None = None
    max_kg_per_m2: float | None = None
    min_m2_per_animal: float | None = None
    barn: str = ""


@dataclass(frozen=True)
class View:
    pen: str
    zone: Corners = ()
    """Empty for the whole picture or, among several views, where it is yet to be drawn."""
    floor: str = ""
    floor_area_m2: float | None = None


@dataclass(frozen=True)
class Camera:
    views: tuple[View, ...] = ()
    url: str | None = field(default=None, repr=False)
    """Empty where the frames are pushed. In a request, None leaves it as it is."""
    every_seconds: float = DEFAULT_EVERY_SECONDS
    handheld: bool = False
    rectangle: Rectangle | None = None
    """In a request, None leaves it as it is, and one without corners removes it."""


@dataclass(frozen=True)
class Farm:
    name: str
    time_zone: str = ""
    pens: dict[str, Pen] = field(default_factory=dict)
    cameras: dict[str, Camera] = field(default_factory=dict)

    def without_pen(self, pen: str) -> "Farm":
        cameras = {
            name: replace(camera, views=tuple(view for view in camera.views if view.pen != pen))
            for name, camera in self.cameras.items()
        }
        return replace(self, pens={n: p for n, p in self.pens.items() if n != pen}, cameras=cameras)

    def without_camera(self, camera: str) -> "Farm":
        return replace(self, cameras={n: c for n, c in self.cameras.items() if n != camera})


@dataclass(frozen=True)
class Change:
    action: Literal["create", "update", "remove"]
    resource: str
    details: tuple[str, ...] = ()


def merge(stored: Farm | None, wanted: Farm, prune: bool) -> Farm:
    """What `wanted` leaves out is kept, unless pruning."""
    kept = stored if stored and not prune else Farm(wanted.name)
    cameras = dict(kept.cameras)
    for name, camera in wanted.cameras.items():
        old = cameras.get(name, Camera(url=""))
        url = old.url if camera.url is None else camera.url
        # Even when pruning, as it is tapped in the page and so is missing from most farm files.
        given = camera.rectangle or (stored or kept).cameras.get(name, old).rectangle
        rectangle = given if given and given.corners else None
        cameras[name] = replace(
            camera, url=url, views=camera.views or old.views, rectangle=rectangle
        )
    pens = kept.pens | wanted.pens
    for name, before in stored.pens.items() if stored else ():
        # Even when pruning. Or putting the number back would overwrite the book with it.
        if name in pens and pens[name].expected_count is None:
            pens[name] = replace(pens[name], expected_count=before.expected_count)
    time_zone = wanted.time_zone or (stored.time_zone if stored else "UTC")
    return Farm(wanted.name, time_zone, pens, cameras)


def changes(old: Farm | None, new: Farm) -> Iterator[Change]:
    if old is None:
        yield Change("create", names.farm_name(new.name))
        old = Farm(new.name)
    elif old.time_zone != new.time_zone:
        detail = f"time_zone: {old.time_zone} -> {new.time_zone}"
        yield Change("update", names.farm_name(new.name), (detail,))
    before, after = children(old), children(new)
    for resource, item in after.items():
        if resource not in before:
            yield Change("create", resource)
        elif details := tuple(_differences(before[resource], item)):
            yield Change("update", resource, details)
    yield from (Change("remove", resource) for resource in before if resource not in after)


def children(farm: Farm) -> dict[str, Pen | Camera]:
    return {
        **{names.pen_name(farm.name, name): pen for name, pen in farm.pens.items()},
        **{names.camera_name(farm.name, name): each for name, each in farm.cameras.items()},
    }


def _differences(old: Any, new: Any) -> Iterator[str]:
    for name in (each.name for each in fields(old)):
        before, after = getattr(old, name), getattr(new, name)
        if name == "views":
            dropped, added = (
                {v.pen for v in set(a) - set(b)} for a, b in ((before, after), (after, before))
            )
            for pen in sorted(dropped | added):
                yield f"view of {pen} {_verb(pen in dropped, pen in added)}"
        elif name in ("url", "rectangle") and before != after:
            yield f"{name} {_verb(before, after)}"
        elif before != after:
            yield f"{name}: {_shown(before)} -> {_shown(after)}"


def _shown(value: object) -> object:
    return "none" if value in (None, "") else value


def _verb(before: object, after: object) -> str:
    return "changed" if before and after else "added" if after else "removed"
