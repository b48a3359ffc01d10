"""When a flock's behaviour is an alert. docs/houses.md has what these limits notice.

As in alerts.py, True opens an alert, False resolves it, and None leaves it as it is.
"""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from barncount.domain.distribution import Distribution, whole_house
from barncount.domain.times import MINUTE, SECOND, Micros
from barncount.domain.views import ViewRevision
from barncount.vision.arrays import Floats
from barncount.vision.floor_grid import COLUMNS, ROWS, Floor, patch_around

USUAL_DAYS, FEWEST_DAYS = 7, 2
"""What is usual is the median of the same hour on the days before."""
FALL_HOURS = 3
_SNAPSHOTS, _APART, _LONGEST_SPAN = 4, 55 * SECOND, 30 * MINUTE
_CROWDED, _DISPERSED, _MORE_BIRDS = 2, 1.5, 10
Index: TypeAlias = Literal["activity", "evenness"]
# The share of its usual value below which each has fallen, and above which it is back.
_FALLS: dict[Index, tuple[float, float]] = {"activity": (0.6, 0.8), "evenness": (0.8, 0.9)}


class Snapshot(NamedTuple):
    captured_at: Micros
    grid: Floats


class Crowd(NamedTuple):
    holds: bool | None
    birds: float = 0
    usual: float = 0
    place: str = ""


class Fall(NamedTuple):
    holds: bool | None
    value: float = 0
    usual: float = 0


def with_snapshot(recent: Sequence[Snapshot], new: Snapshot) -> Sequence[Snapshot]:
    """One frame a minute is kept, for the last three minutes."""
    if recent and new.captured_at - recent[-1].captured_at < _APART:
        return recent
    kept = [each for each in recent if new.captured_at - each.captured_at <= _LONGEST_SPAN]
    return [*kept, new][-_SNAPSHOTS:]


def crowding(recent: Sequence[Snapshot], peaks: Sequence[Floats], floor: Floor) -> Crowd | None:
    """`peaks` has how full each patch got in this hour, on each day before."""
    if len(recent) < _SNAPSHOTS:
        return None
    if len(peaks) < FEWEST_DAYS:  # Or editing a view would leave its alert open for days.
        return Crowd(False)
    patches = np.array([patch_around(each.grid) for each in recent])
    # Birds that fill a bare place only as much as the rest of the floor are no crowd.
    even = patch_around(floor.cells) / max(floor.cells.sum(), 1e-12) * recent[-1].grid.sum()
    fullest = np.median(peaks, axis=0)
    usual = np.maximum(fullest, even)
    # Nor are birds that rest in a new place, as closely as they do in another as far away.
    bar = np.maximum(usual, fullest.max(axis=1, keepdims=True) / _CROWDED)

    def excess(birds: Floats, times: float) -> Floats:
        return np.where(birds >= times * bar, birds - usual, 0)

    lasting = excess(patches.min(axis=0), _CROWDED)
    if lasting.max() < _MORE_BIRDS:
        is_gone = excess(patches[-1], _DISPERSED).max() < _MORE_BIRDS / 2
        return Crowd(False if is_gone else None)
    row, column = np.unravel_index(lasting.argmax(), lasting.shape)
    down = ("top", "", "bottom")[3 * row // ROWS]
    across = ("left", "", "right")[3 * column // COLUMNS]
    place = f"{down} {across}".strip() or "middle"
    return Crowd(True, patches[-1, row, column], usual[row, column], place)


def fall(index: Index, hours: Sequence[Mapping[ViewRevision, Sequence[Distribution]]]) -> Fall:
    """Each of the last hours has, for each view, its figures today and then on the days before."""
    compared = [_against_usual(index, hour) for hour in hours]
    fallen, back = _FALLS[index]
    if not (latest := compared[-1]):
        return Fall(None)
    if all(pair and pair[0] < fallen * pair[1] for pair in compared):
        return Fall(True, *latest)
    return Fall(False if latest[0] >= back * latest[1] else None)


def _against_usual(
    index: Index, hour: Mapping[ViewRevision, Sequence[Distribution]]
) -> tuple[float, float] | None:
    """Both are of the same views, so that a camera that is down changes neither."""
    today, usual = {}, {}
    for view, (now, *days) in hour.items():
        known = [day for day in days if getattr(day, index) is not None]
        if len(known) >= FEWEST_DAYS:
            medians = {
                n: median(getattr(day, n) for day in known) for n in (index, "birds_in_view")
            }
            today[view], usual[view] = now, now._replace(**medians)
    value = getattr(whole_house(today), index) if today else None
    return None if value is None else (value, getattr(whole_house(usual), index))
