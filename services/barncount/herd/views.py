"""Views through time. Editing one ends its revision and starts another."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from barncount.herd.farm import Corners
from barncount.herd.times import Micros
from barncount.species import Species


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

    def covers(self, moment: Micros) -> bool:
        """A camera's first views also cover its past, so that old footage can be sent."""
        return (self.revision == 1 or self.since <= moment) and moment < self.until


def views_of_pen(
    revisions: Sequence[ViewRevision], moment: Micros, have_counts: Collection[int]
) -> list[ViewRevision]:
    """The views that make up a pen at that time."""
    covering = [view for view in revisions if view.covers(moment)]
    set_up = max(moment, min((view.since for view in covering), default=0))
    required = [view for view in covering if view.since <= set_up]
    # A camera that was added later takes part where its old footage was sent.
    backfilled = [view for view in covering if view.since > set_up and view.id in have_counts]
    if all(view.floor for view in required + backfilled):
        return required + backfilled
    if any(view.id in have_counts for view in required) or not backfilled:
        return required
    # Without floors the two can't be joined, and only the later set-up saw anything.
    return views_of_pen([view for view in covering if view.since > set_up], moment, have_counts)
