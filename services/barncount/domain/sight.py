"""Whether a camera still shows its usual view. docs/trust.md has the rules, and their trials."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from barncount.domain.times import FOREVER, HOUR, MAX_AHEAD, SECOND, Micros, now
from barncount.vision.alignment import Fit, Glimpse, Motion, fit_edges, fit_points, has_lost_a_side

MOVED = "moved: the picture is not the camera's usual view"
MAX_SHIFT = 0.03
_EVERY, _HOLD = 25 * SECOND, 20 * SECOND  # With a frame every 10 s, that is under a minute in all.
_REFERENCE_LASTS = HOUR
_WEAK, _FIRM = 8, 15
_FEW_ANIMALS = 2
_LEFT_IF_COVERED = 0.85


class Reference(NamedTuple):
    taken_at: Micros
    glimpse: Glimpse


References = dict[bool, Reference]
"""By whether they are in colour: one for the day, and one for infrared."""


@dataclass(frozen=True)
class Sight:
    """Times are capture times."""

    camera_id: int
    checked_at: Micros = -1
    steady_at: Micros = -1
    """The last frame that showed the usual view. The next three fields are that frame's."""
    in_colour: bool = True
    clarity: float = 0
    animals: int = 0
    astray_since: Micros = 0
    astray_until: Micros = 0
    """The latest span in which it showed another view. It ends at FOREVER while that lasts."""
    motion: Motion | None = field(default=None, compare=False)
    """From the usual view to that one, where they could be matched."""
    is_watched: bool = True
    """False for a handheld camera."""

    @property
    def is_astray(self) -> bool:
        return self.astray_until == FOREVER

    @property
    def is_moved(self) -> bool:
        """Someone who passes the lens is gone before this."""
        return self.is_astray and self.checked_at - self.astray_since >= _HOLD

    @property
    def reason(self) -> str:
        if self.motion is None:
            return "it no longer shows its usual view, so it may be covered or turned away"
        if self._is_partly_covered:
            return "a part of its usual view is hidden"
        return f"its picture has shifted by {self.motion.distance:.0%} of its width"

    @property
    def _is_partly_covered(self) -> bool:
        return self.is_astray and self.motion is not None and self.motion.distance <= MAX_SHIFT

    @property
    def _is_misdated(self) -> bool:
        """Whether a wrong clock dated the frame that was checked last."""
        return self.checked_at > now() + MAX_AHEAD

    def is_due(self, moment: Micros) -> bool:
        if self._is_misdated:
            return True
        rest = _HOLD // 4 if self.is_astray else _EVERY if self.clarity else 1
        return self.is_watched and (moment - self.checked_at >= rest or self._is_overtaken(moment))

    def withholds(self, moment: Micros) -> bool:
        return self.astray_since <= moment < self.astray_until

    def after(self, moment: Micros, seen: Glimpse, animals: int, references: References) -> Self:
        """Check one frame. A frame that shows the usual view may replace one of `references`."""
        fit = _best_fit(seen, references, self.clarity)
        own = references.get(seen.in_colour)
        motion = fit.motion if fit else None
        if motion and motion.distance > MAX_SHIFT:
            is_astray = True
        elif self._is_partly_covered and not own:  # In a new light, only the count can tell.
            is_astray, motion = animals < self.animals, self.motion
        elif motion:
            may_be_covered = self._may_be_covered(moment, seen, animals)
            is_astray = bool(own and may_be_covered and has_lost_a_side(own.glimpse, seen, motion))
        else:
            is_astray = self._is_lost(moment, seen, animals)
        if self._is_overtaken(moment):
            return (
                replace(self, astray_since=moment) if is_astray else replace(self, steady_at=moment)
            )
        if is_astray and references:
            since = min(self.astray_since, moment) if self.is_astray else moment
            return replace(
                self, checked_at=moment, astray_since=since, astray_until=FOREVER, motion=motion
            )
        if not (fit and own and 0 <= moment - own.taken_at < _REFERENCE_LASTS):
            # Moved back, or a camera that sags a little each hour would never be noticed.
            usual = seen.moved_back(fit.motion) if fit else seen
            references[seen.in_colour] = Reference(moment, usual)
        # A camera that never fits is not checked at every frame for that.
        clarity = fit.clarity if fit else float(self.steady_at >= 0)
        until = min(moment, self.astray_until)
        steady = moment, moment, seen.in_colour, clarity, animals
        return type(self)(self.camera_id, *steady, self.astray_since, until)

    def _is_overtaken(self, moment: Micros) -> bool:
        """Batches end in any order, so the move may have come before the frame that showed it."""
        is_before = self.steady_at < moment < self.astray_since
        return self.is_astray and is_before and not self._is_misdated

    def _is_lost(self, moment: Micros, seen: Glimpse, animals: int) -> bool:
        """For a frame that fits no reference, as may the first in infrared, or a floor of birds."""
        animals_are_gone = self.animals >= _FEW_ANIMALS and animals < self.animals / 2
        return self.is_astray or self._is_sudden(moment, seen) or animals_are_gone

    def _may_be_covered(self, moment: Micros, seen: Glimpse, animals: int) -> bool:
        """A herd that crowds to one side hides its edges too, but the count then stays."""
        if self._is_partly_covered:
            return animals < self.animals
        has_fallen = animals <= min(_LEFT_IF_COVERED * self.animals, self.animals - _FEW_ANIMALS)
        return has_fallen and self._is_sudden(moment, seen)

    def _is_sudden(self, moment: Micros, seen: Glimpse) -> bool:
        """Whether a frame fitted well a short while ago, in the same kind of light."""
        is_soon = seen.in_colour == self.in_colour and moment - self.steady_at < HOUR
        return is_soon and self.clarity >= _FIRM


def _best_fit(seen: Glimpse, references: References, usual_clarity: float) -> Fit | None:
    own_light_first = sorted(references, key=lambda in_colour: in_colour != seen.in_colour)
    for reference in (references[in_colour].glimpse for in_colour in own_light_first):
        fit = fit_edges(reference, seen)
        # The slats of a floor fit in many places, if less clearly. Points are slower, and surer.
        is_plain = (
            fit
            and fit.motion.distance <= MAX_SHIFT / 2
            and fit.clarity >= max(_WEAK, usual_clarity / 3)
        )
        if not is_plain and (motion := fit_points(reference, seen)):
            return Fit(motion, fit.clarity if fit else _WEAK)
        if fit:
            return fit
    return None
