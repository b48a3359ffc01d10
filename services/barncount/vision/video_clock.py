"""Tells a pause in a recording from stray timestamps, and both from a clock that was set."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from barncount.common.errors import UnreadableError

# Under an hour, so that the change to summer time is not taken for a pause.
_LONGEST_PAUSE = 55 * 60
_MAX_B_FRAMES = 16


class VideoClock:
    """Checks each packet's time, in the order of the file.

    `read_all` gives the times of all the packets. It is called only if there is a jump.
    """

    def __init__(
        self, period: float, has_b_frames: bool, read_all: Callable[[], Iterable[float | None]]
    ) -> None:
        self._period, self._read_all = period, read_all
        self._reordered = _MAX_B_FRAMES if has_b_frames else 0
        self._slack = max(1, (self._reordered + 2) * period)
        self._last: tuple[int, float] | None = None
        self._strays_end = 0
        self.pause: tuple[float, float] | None = None
        """The start and end of the first pause."""

    def trusts(self, index: int, time: float) -> bool:
        """False for a stray time. Raises where the times from here on can't be known."""
        if index < self._strays_end:
            return False
        last_index, last = self._last or (index, time)
        expected = last + (index - last_index) * self._period
        if not last - self._slack <= time <= expected + self._slack:
            if time > last and self._is_pause(index, time, time - last):
                self.pause = self.pause or (None if self._is_time_lapse else (last, time))
            elif end := self._jump_back_to(index, expected):
                self._strays_end = end
                return False
            else:
                raise UnreadableError(
                    f"its timestamps jump {'ahead' if time > last else 'back'} by "
                    f"{abs(time - expected):,.0f} s after {last:.1f} s, so the frames from there "
                    "on have no known time"
                )
        self._last = index, time
        return True

    @property
    def had_strays(self) -> bool:
        return self._strays_end > 0

    def _jump_back_to(self, index: int, expected: float) -> int | None:
        """The packet at which the times jump back to where they would have been."""
        offsets = np.flatnonzero(~np.isnan(self._times[index:]))
        errors = self._times[index + offsets] - expected - offsets * self._period
        # Without a jump of its own, a return may be mere drift from a frame rate that is off.
        returns = (np.abs(errors[1:]) <= self._slack) & (np.abs(np.diff(errors)) > self._slack / 2)
        return index + int(offsets[1:][returns][0]) if returns.any() else None

    def _is_pause(self, index: int, time: float, gap: float) -> bool:
        later = self._times[min(index + self._reordered, len(self._times) - 1) :]
        if (later < time - self._slack).any():
            return False
        # A gap after the very first frame may as well be that frame's wrong time.
        return self._is_time_lapse or (index > 1 and gap < _LONGEST_PAUSE)

    @cached_property
    def _times(self) -> NDArray[np.float64]:
        """NaN where a packet has none."""
        return np.array(list(self._read_all()), np.float64)

    @cached_property
    def _is_time_lapse(self) -> bool:
        steps = np.diff(self._times)
        return bool((steps > self._slack).mean() > 0.5)
