"""The alerts on a pen's count: against its book, and against its floor.

They are judged on hours of frames. Those are read only while the pen's present count would open
or resolve an alert if it lasted, so that a check of quiet pens reads only their last minutes.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from barncount.domain import alerts, names
from barncount.domain.alerts import PARTS, Bias
from barncount.domain.book import Entry, balance_at
from barncount.domain.estimate import Count, Estimate, book_is_ruled_out, estimate_pen, surely_held
from barncount.domain.inventory import Inventory, Window, stale_after
from barncount.domain.losses import Shortfall
from barncount.domain.times import SECOND, find_zone
from barncount.domain.trust import Level
from barncount.server.services.alerts.findings import Finding
from barncount.server.services.alerts.live_counts import LiveCounts, hours_of, span_of
from barncount.server.store.lookup import PenRow


class Periods(NamedTuple):
    """The three that an alert's span is cut into."""

    estimates: Sequence[Estimate]
    narrow: Sequence[Estimate]
    booked: Collection[int]
    """Every count that the book had during them."""


@dataclass(frozen=True)
class Herd:
    pen: PenRow
    inventory: Inventory
    bias: Bias | None
    trust: Level
    short: Shortfall | None
    open_kinds: Collection[str]

    @property
    def may_change(self) -> bool:
        """Whether its `Periods` are needed."""
        pen, present, as_of = self.pen, self.inventory.estimate, self.inventory.as_of or 0
        if not present or hours_of(pen).open_for(as_of, find_zone(pen.time_zone)) < span_of(pen):
            return False
        if self._off_now() is ("count" not in self.open_kinds):
            return True
        most = alerts.capacity(pen)
        is_over = most is not None and self._corrected(self._held(present).count) > most
        return most is not None and is_over != ("overstocked" in self.open_kinds)

    def findings(self, periods: Periods | None) -> Iterator[Finding]:
        pen, most = self.pen, alerts.capacity(self.pen)
        name = names.pen_name(pen.farm, pen.name)
        latest = periods.estimates[-1] if periods else self.inventory.estimate
        doubt = " The count is doubtful, so the camera may be at fault."
        caveat = doubt * (self.trust == "doubtful")
        if pen.booked is not None:
            holds = periods and self._is_off(periods.estimates, periods.booked)
            if holds or "count" in self.open_kinds:
                message = self._against_book(latest, pen.booked) + caveat
                yield Finding("count", name, holds, message, always_worded=True)
        if most is not None:
            holds = periods and alerts.is_overstocked(
                [*map(self._held, periods.narrow)], most, self.bias
            )
            animals = self._corrected(self._held(latest).count) if latest else "an unknown number"
            message = f"It holds {animals}, and has room for {most}.{caveat}"
            yield Finding("overstocked", name, holds, message, always_worded=True)

    def _is_off(self, parts: Sequence[Estimate], booked: Collection[int]) -> bool | None:
        now = self.pen.booked or 0
        if any(part.extrapolated for part in parts):
            # Without a shortfall, as a camera that is down would look like one.
            return book_is_ruled_out(parts, booked, now, self._factor)
        return alerts.count_is_off([p.count for p in parts], booked, now, self.bias, self.short)

    def _off_now(self) -> bool | None:
        present, booked = self.inventory.estimate, self.pen.booked
        return self._is_off([present] * PARTS, [booked]) if present and booked is not None else None

    @property
    def _factor(self) -> float:
        return self.bias.factor if self.bias else 1

    def _corrected(self, count: int) -> int:
        return round(count / self._factor)

    def _held(self, estimate: Estimate) -> Estimate:
        return surely_held(estimate, (self.pen.booked or 0) * self._factor)

    def _against_book(self, latest: Estimate | None, booked: int) -> str:
        if latest is None:
            return f"The pen has no count now, and the book has {booked}."
        if latest.extrapolated:
            estimate = f"{latest.count:,}, from {latest.low:,} to {latest.high:,}"
            return (
                f"The cameras estimate {estimate}. The book has {booked:,}. If the book is right, "
                "check the areas in view. If they are right too, enter the book's number as a hand "
                "count, and alerts will allow for where the cameras hang."
            )
        expected, short = booked * self._factor, self.short
        if short and short.holds is not False and abs(latest.count - expected) < 2:
            return (
                f"For a day, the camera has counted about {max(1, round(short.animals))} fewer "
                f"than on the days before. The book has {booked}."
            )
        verb = "counts" if self.inventory.state == "fresh" else "last counted"
        usual = f", which it usually counts as {expected:.0f}" if self.bias else ""
        ending = " If they go on agreeing, this will resolve." * (abs(latest.count - expected) < 1)
        return f"The camera {verb} {latest.count}, and the book has {booked}{usual}.{ending}"


def periods_of(live: LiveCounts, book: Sequence[Entry]) -> Periods | None:
    """None unless the pen was seen in each, and is seen now."""
    pen, end, part = live.pen, live.newest(), live.span // PARTS
    is_fresh = live.moment - end <= stale_after(pen.window_seconds * SECOND)
    if not is_fresh or hours_of(pen).open_for(end, find_zone(pen.time_zone)) < live.span:
        return None
    ends = [end - part * back for back in reversed(range(PARTS))]
    windows = [window for each in ends if (window := live.window(each - part, each))]
    if len(windows) < PARTS:
        return None
    start = windows[-1].end - live.span
    during = [balance_at(book, start), *(entry.balance for entry in book if entry.at > start)]
    return Periods(
        [window.estimate for window in windows],
        [_narrow(window) for window in windows] if alerts.capacity(pen) is not None else [],
        [balance for balance in during if balance is not None],
    )


def _narrow(window: Window) -> Estimate:
    """Without the model's range, which would keep a nearly full pen overstocked for ever."""
    seen = {
        view: [Count(c.animals, hidden=c.hidden) for c in own] for view, own in window.seen.items()
    }
    return estimate_pen(seen) or window.estimate
