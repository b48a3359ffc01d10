"""A pen's inventory: its newest complete estimate, and whether that is still fresh."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from barncount.common.plurals import noun_for, number_of
from barncount.domain.estimate import Count, Estimate, Seen, estimate_pen
from barncount.domain.times import FOREVER, HOUR, MAX_AHEAD, MINUTE, Micros
from barncount.domain.views import ViewRevision, views_of_pen

_MAX_STEPS_BACK = 20
_FEWEST_PLACES = 3
ViewCount: TypeAlias = tuple[int, Micros, Count]
"""With its view's id and its capture time."""


class Counts(Protocol):
    """One pen's usable counts."""

    def newest(self, until: Micros, views: Sequence[ViewRevision] | None = None) -> Micros | None:
        """The latest capture time at or before `until`."""

    def between(self, after: Micros, until: Micros) -> Sequence[ViewCount]:
        """In any order."""


@dataclass(frozen=True)
class Window:
    estimate: Estimate
    end: Micros
    seen: Seen
    """Each view of the pen, with its counts."""
    all_seen_at: Micros
    """The newest frame of the floor that was seen longest ago."""
    lacking: Sequence[str]
    """The floors that were missing from a newer window, if one was skipped for that."""

    @property
    def missing(self) -> tuple[str, ...]:
        """The floors of a house that its estimate does without."""
        seen = {view.floor for view, counts in self.seen.items() if counts}
        return tuple(sorted({view.floor for view in self.seen} - seen))

    @property
    def few_places(self) -> int:
        """How many floors a house was estimated from, if too few to trust its range. Else 0."""
        areas = {view.floor: view.floor_area_m2 or 0 for view, own in self.seen.items() if own}
        whole = max(view.pen_area_m2 or 0 for view in self.seen)
        is_little = self.estimate.extrapolated and sum(areas.values()) < whole / 2
        return len(areas) if is_little and len(areas) < _FEWEST_PLACES else 0


@dataclass(frozen=True)
class Inventory:
    state: Literal["fresh", "stale", "unknown", "paused"]
    reason: str = ""
    estimate: Estimate | None = None
    as_of: Micros | None = None
    missing: tuple[str, ...] = ()
    """The floors of a house that the estimate does without."""
    is_rough: bool = False
    """A house's estimate rests on so few places that its range often misses."""


def stale_after(window: Micros) -> Micros:
    return max(2 * window, 10 * MINUTE)


def take_inventory(
    counts: Counts, revisions: Sequence[ViewRevision], window: Micros, now: Micros
) -> Inventory:
    current = [view for view in revisions if view.until == FOREVER]
    if not current:
        return Inventory("unknown", "no camera views it")
    same_species = [view for view in revisions if view.species == current[0].species]
    found = last_complete(counts, same_species, window, now + MAX_AHEAD)
    if found is None:
        seen = counts.newest(now + MAX_AHEAD, current) is not None
        reason = "its floors were never all seen in one window"
        if all(view.floor_area_m2 for view in current):
            reason = "the cameras that work see less than half of the floor that is usually in view"
        return Inventory("unknown", reason if seen else "no usable frame yet")
    floors = {view.floor for view in found.seen}
    added = [v.floor for v in current if v.floor not in floors and "" not in (v.floor, *floors)]
    reason = ""
    if now - found.end > stale_after(window):
        reason = "no recent usable frame"
    elif now - found.all_seen_at > stale_after(window):
        reason = "no recent usable frame of one floor"
    if lacking := found.lacking or added:
        reason = f"no recent usable frame of {_floors(lacking)}"
    state: Literal["stale", "fresh"] = "stale" if reason else "fresh"
    notes = [reason]
    if found.missing and not reason:
        notes.append(f"estimated without {_floors(found.missing)}")
    if places := found.few_places:
        notes.append(f"rough, as it is from only {number_of(places, 'place')}")
    reason = "; ".join(filter(None, notes))
    return Inventory(state, reason, found.estimate, found.end, found.missing, bool(places))


def _floors(names: Sequence[str]) -> str:
    each = sorted(set(names))
    return f"{noun_for(len(each), 'floor')} {', '.join(each)}"


def hour_window(counts: Counts, revisions: Sequence[ViewRevision], hour: Micros) -> Window | None:
    """`counts` must leave out what came before the hour."""
    return last_complete(counts, revisions, HOUR, hour + HOUR - 1)


def last_complete(
    counts: Counts, revisions: Sequence[ViewRevision], length: Micros, until: Micros
) -> Window | None:
    """The newest window that ends at a usable frame and has a frame of enough floors."""
    end = counts.newest(until)
    lacking: list[str] = []
    for _ in range(_MAX_STEPS_BACK):
        if end is None:
            break
        animals: dict[int, list[Count]] = defaultdict(list)
        latest: dict[int, Micros] = {}
        first = end
        for view_id, captured_at, count in counts.between(end - length, end):
            first = min(first, captured_at)
            animals[view_id].append(count)
            latest[view_id] = max(captured_at, latest.get(view_id, 0))
        views = views_of_pen(revisions, end, latest)
        floors = {view.floor: [v for v in views if v.floor == view.floor] for view in views}
        seen_at = {f: max(latest.get(v.id, 0) for v in each) for f, each in floors.items()}
        seen = {view: animals[view.id] for view in views}
        if estimate := estimate_pen(seen, end - first):
            return Window(estimate, end, seen, min(filter(None, seen_at.values())), lacking)
        missing = [floor for floor in floors if not seen_at[floor]]
        lacking = lacking or [floor for floor in missing if floor]
        # Back to when the missing floors were last seen, or else to the set-up before this one.
        # A house may do with any one of them.
        enough = max if all(view.floor_area_m2 for view in views) else min
        last_seen = enough([counts.newest(end, floors[floor]) or 0 for floor in missing] or [0])
        edits = (t for view in revisions for t in (view.since, view.until) if t <= end)
        end = counts.newest(max(last_seen, max(edits, default=0) - 1))
    return None
