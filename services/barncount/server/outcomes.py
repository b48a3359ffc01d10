"""From a stored frame to its outcome, for live counting and recounts alike."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from barncount.common.background import describe
from barncount.common.errors import BarncountError, OutageError, UnreadableError
from barncount.domain.frozen import FROZEN
from barncount.domain.hidden import hidden_behind
from barncount.domain.views import UNDRAWN, countable, zones_of
from barncount.inference.marks import KINDS, Marks
from barncount.inference.record import Record
from barncount.inference.result import Result
from barncount.server.store.objects import Objects, require_marked
from barncount.server.store.results import Job, Outcome, Share, Status
from barncount.vision.boxes import centres
from barncount.vision.zones import Zone

CountImage: TypeAlias = Callable[[bytes, Sequence[Zone], int | None], Result]
"""Takes an image file's bytes, the zones, and the scale at which to look first."""
Value = TypeVar("Value")
_log = logging.getLogger(__name__)


class MissingPictureError(UnreadableError):
    pass


class WithheldPictureError(MissingPictureError):
    """The object store works, but not for this picture: it is forbidden, archived or damaged."""


def unless_outage(
    action: Callable[[], Value], require_health: Callable[[], None], own_fault: BarncountError
) -> Value:
    """Raises `own_fault` if the action fails as in an outage, while all else works.

    It tries twice, since an outage may have ended between the failure and the check.
    """
    for _ in range(2):
        try:
            return action()
        except OutageError as error:
            require_health()
            cause = error
    _log.warning("%s: %s", own_fault, describe(cause))
    raise own_fault from cause


@dataclass(frozen=True)
class Method:
    """How frames are counted. Each outcome records it, so that the count can be made again."""

    records: Sequence[Record]
    tta: bool = False
    min_score: float | None = None

    def without_count(self, status: Status, reason: str | None) -> Outcome:
        lead = self.records[0]
        name = KINDS[lead.species].calibration
        if self.min_score is None and lead.settings.summed_from is not None:
            name = "summed_from"  # A recorded `min_score` would mean that a threshold counted.
        value = getattr(lead.settings, name) if self.min_score is None else self.min_score
        options: dict[str, Any] = {name: value} | ({"tta": True} if self.tta else {})
        label = "+".join(record.label for record in self.records)
        return Outcome(status, reason, model=label, options=options)


def count_frame(
    job: Job, objects: Objects, method: Method, count: CountImage, scale: int | None
) -> Outcome:
    if job.views and not countable(job.views):
        return method.without_count("unusable", UNDRAWN)
    views = [view for view in countable(job.views) if view.pen_id not in job.withheld]
    if job.withheld and not views:
        return method.without_count("unusable", min(job.withheld.values()))
    if job.frame.is_frozen(shows_animals=False):
        return method.without_count("unusable", FROZEN)
    image = unless_outage(
        partial(objects.get, job.frame.key),
        partial(require_marked, objects),
        WithheldPictureError("its picture can't be read from the object store"),
    )
    if image is None:
        raise MissingPictureError("its picture is missing from the object store")
    zones = zones_of(job.views)
    result = count(image, list(zones.values()), scale)
    if result.marks is None:
        return method.without_count("unusable", result.reason)
    if job.frame.is_frozen(shows_animals=bool(result.count)):
        return method.without_count("unusable", FROZEN)

    outcome = method.without_count("counted", None)
    options = outcome.options | ({"scale": scale} if scale else {})
    if result.count:  # Gateways reduce pictures to this, and an empty pen is no guide to it.
        options["pixels"] = result.scale or method.records[0].settings.first_pixels
    by_view = {view.id: _share(result, result.marks, zones.get(view.id)) for view in views}
    # Models of earlier releases count on as they did, or their pens' hand counts would be off.
    if result.count and result.boxes is not None and method.records[0].settings.summed_from:
        hidden, points = (
            hidden_behind(result.boxes),
            centres(result.boxes) / (result.width, result.height),
        )
        for view_id, share in by_view.items():
            own = hidden[zones[view_id].contains(points)] if view_id in zones else hidden
            by_view[view_id] = share._replace(hidden=float(own.sum()))
    return replace(
        outcome,
        count=result.count,
        low=result.low,
        high=result.high,
        by_view=by_view,
        marks=result.marks.pack(),
        options=options,
        scale=result.scale,
    )


def _share(result: Result, marks: Marks, zone: Zone | None) -> Share:
    # Or a trace of an animal in an empty house would be multiplied by the house's area.
    if not (result.count and result.fractional_count):
        return Share(0, 0, 0, 0)
    if zone is None:
        return Share(result.count, result.fractional_count, result.low, result.high)
    points, animals = marks.spread((result.width or 1, result.height or 1))
    part = animals[zone.contains(points)].sum() / animals.sum()
    low, high = result.zone_ranges.get(zone.name) or (None, None)
    return Share(result.zones[zone.name] or 0, float(result.fractional_count * part), low, high)
