"""Views through time. Editing one ends its revision and starts another."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from barncount.domain.farm import Corners
from barncount.domain.species import Species
from barncount.domain.times import Micros
from barncount.vision.floor import Rectangle
from barncount.vision.zones import Zone, kept_apart

UNDRAWN = "it sees several pens, and their zones are not drawn yet"


@dataclass(frozen=True)
class ViewRevision:
    id: int
    camera_id: int
    pen_id: int
    revision: int
    species: Species
    zone: Corners = field(compare=False)
    floor: str
    floor_area_m2: float | None
    pen_area_m2: float | None
    since: Micros
    until: Micros
    rectangle: Rectangle | None = field(default=None, compare=False)

    def covers(self, moment: Micros) -> bool:
        """A camera's first views also cover its past, so that old footage can be sent."""
        return (self.revision == 1 or self.since <= moment) and moment < self.until


def countable(views: Sequence[ViewRevision]) -> list[ViewRevision]:
    """Of one camera's views. Only a sole view can have the whole picture; others await a zone."""
    return [view for view in views if view.zone or len(views) == 1]


def zones_of(views: Sequence[ViewRevision]) -> dict[int, Zone]:
    """One camera's zones, by the id of their view."""
    zones = kept_apart([Zone(str(view.id), view.zone) for view in views if view.zone])
    return {int(zone.name): zone for zone in zones}


def views_of_pen(
    revisions: Sequence[ViewRevision], moment: Micros, newest_counts: Mapping[int, Micros]
) -> list[ViewRevision]:
    """The views that make up a pen at that time, given when each last had a count."""
    return _set_up(_as_recounted(revisions, moment, newest_counts), moment, newest_counts)


def _as_recounted(
    revisions: Sequence[ViewRevision], moment: Micros, newest: Mapping[int, Micros]
) -> list[ViewRevision]:
    """The views of that time, or later ones where a recount used them on the frames of then."""
    views = [view for view in revisions if view.covers(moment)]
    later = [v for v in revisions if v.id in newest and v.since > moment and not v.covers(moment)]
    for camera in {view.camera_id for view in later}:
        own = [view for view in views if view.camera_id == camera]
        candidates = [*own, *(view for view in later if view.camera_id == camera)]
        last = max(newest.get(view.id, 0) for view in candidates)
        if any(newest[view.id] == last for view in later if view.camera_id == camera):
            since = min(view.since for view in candidates)
            used = (view for view in candidates if newest.get(view.id) == last)
            views = [view for view in views if view not in own]
            views += [replace(view, since=since, revision=1) for view in used]
    return views


def _set_up(
    revisions: Sequence[ViewRevision], moment: Micros, have_counts: Collection[int]
) -> list[ViewRevision]:
    covering = [view for view in revisions if view.covers(moment)]
    set_up = max(moment, min((view.since for view in covering), default=0))
    required = [view for view in covering if view.since <= set_up]
    # A camera that was added later takes part where its old footage was sent.
    backfilled = [view for view in covering if view.since > set_up and view.id in have_counts]
    if all(view.floor for view in required + backfilled):
        return required + backfilled
    if any(view.id in have_counts for view in required) or not backfilled:
        return required
    # Views without floors can't be combined. Only the later ones have counts, so use those.
    return _set_up([view for view in covering if view.since > set_up], moment, have_counts)
