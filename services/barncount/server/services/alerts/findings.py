"""What one check of a farm finds. Only live results of the last hours take part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from barncount.domain import alerts, names
from barncount.domain.alerts import PARTS, Bias
from barncount.domain.book import Entry, balance_at
from barncount.domain.inventory import Window, last_complete, stale_after
from barncount.domain.times import (
    FOREVER,
    MAX_AHEAD,
    MINUTE,
    SECOND,
    CountingHours,
    Micros,
    find_zone,
)
from barncount.domain.views import ViewRevision
from barncount.server.store.book import entries_of
from barncount.server.store.camera_states import CameraState, camera_states
from barncount.server.store.counts import PenCounts
from barncount.server.store.lookup import FarmRow, PenRow, view_revisions
from barncount.server.store.schema import LIVE, cameras, views

_CAMERA_HOLD = 10 * MINUTE
_DOWN = ("offline", "frozen", "unusable")


@dataclass(frozen=True)
class Finding:
    kind: Literal["count", "overstocked", "camera", "link"]
    subject: str
    holds: bool | None
    """None leaves an open alert open, and opens none."""
    message: str = ""
    hold: Micros = 0
    """How long `holds` must stay true before the alert opens, or false before it resolves."""


class PenWatch:
    def __init__(self, connection: Connection, pen: PenRow, moment: Micros) -> None:
        self._connection, self._pen, self._moment = connection, pen, moment
        self._hours = hours_of(pen)
        # Half of short counting hours, or no span would ever fit in them.
        self._span = min(
            pen.alert_after_seconds * SECOND,
            self._hours.length // 2 if pen.counting_hours else FOREVER,
        )
        self._book = entries_of(connection, pen.id)
        self._views: Sequence[ViewRevision] = view_revisions(connection, "pen", [pen.id])[pen.id]

    def bias(self) -> Bias | None:
        """The last hand count, beside the camera's count while the herd was the same.

        None where there is no hand count, or the model or a view has changed since.
        """
        counted = [n for n, entry in enumerate(self._book) if entry.kind == "hand_count"]
        if not counted:
            return None
        *earlier, entry = self._book[: counted[-1] + 1]
        later = self._book[counted[-1] + 1 :]
        start = max([entry.at - self._span, *(e.at for e in earlier if _changes_the_herd(e))])
        end = min([entry.at + self._span, *(e.at for e in later)])
        if (window := self._window(start, end)) is None:
            return None
        newest = self._newest()
        same_model = self._counts(start).models(end) == self._counts(newest - 1).models(newest)
        same_views = all(view.until == FOREVER for view in window.views)
        return (
            Bias(entry.animals or 0, window.estimate.count) if same_model and same_views else None
        )

    def findings(self, bias: Bias | None) -> Iterator[Finding]:
        pen, most = self._pen, alerts.capacity(self._pen)
        name = names.pen_name(pen.farm, pen.name)
        windows = self._parts() if pen.booked is not None or most is not None else []
        parts = [window.estimate for window in windows]
        seen = parts[-1].count if parts else 0
        if pen.booked is not None:
            holds = None
            if windows:
                start = windows[-1].end - self._span
                during = [
                    balance_at(self._book, start),
                    *(e.balance for e in self._book if e.at > start),
                ]
                booked = [balance for balance in during if balance is not None]
                holds = alerts.count_is_off(
                    [part.count for part in parts], booked, pen.booked, bias
                )
            usual = f", which it usually counts as {pen.booked * bias.factor:.0f}" if bias else ""
            yield Finding(
                "count",
                name,
                holds,
                f"The camera counts {seen}, and the book has {pen.booked}{usual}.",
            )
        if most is not None:
            holds = alerts.is_overstocked(parts, most, bias) if parts else None
            animals = round(seen / bias.factor) if bias else seen
            yield Finding(
                "overstocked", name, holds, f"It holds {animals}, and has room for {most}."
            )

    def _parts(self) -> list[Window]:
        """The span's three periods. Empty unless the pen was seen in each, and is seen now."""
        end, part = self._newest(), self._span // PARTS
        is_fresh = self._moment - end <= stale_after(self._pen.window_seconds * SECOND)
        if not is_fresh or self._hours.open_for(end, find_zone(self._pen.time_zone)) < self._span:
            return []
        ends = [end - part * back for back in reversed(range(PARTS))]
        windows = [window for each in ends if (window := self._window(each - part, each))]
        return windows if len(windows) == PARTS else []

    def _newest(self) -> Micros:
        return self._counts(-1).newest(self._moment + MAX_AHEAD) or 0

    def _window(self, after: Micros, until: Micros) -> Window | None:
        return last_complete(self._counts(after), self._views, until - after, until)

    def _counts(self, after: Micros) -> PenCounts:
        return PenCounts(self._connection, self._pen.id, after, before=LIVE)


def camera_findings(
    connection: Connection, farm: FarmRow, pens: Sequence[PenRow], moment: Micros
) -> Iterator[Finding]:
    states = [
        s for s in camera_states(connection, cameras.c.farm_id == farm.id) if s.state != "waiting"
    ]
    by_id, zone = {pen.id: pen for pen in pens}, find_zone(farm.time_zone)
    current = select(views.c.camera_id, views.c.pen_id).where(
        views.c.pen_id.in_(by_id), views.c.until == FOREVER
    )
    viewed: dict[int, list[PenRow]] = defaultdict(list)
    for camera_id, pen_id in connection.execute(current):
        viewed[camera_id].append(by_id[pen_id])
    hold = min([_CAMERA_HOLD, *(pen.alert_after_seconds * SECOND for pen in pens)])
    link_is_down = _link_is_down(states, moment - hold)
    yield Finding(
        "link",
        names.farm_name(farm.name),
        link_is_down,
        f"None of its {len(states)} cameras is sending pictures.",
        hold,
    )
    for camera in states:
        holds: bool | None = camera.state in _DOWN
        is_lit = any(hours_of(pen).open_for(moment, zone) for pen in viewed[camera.id])
        if holds and (link_is_down or not (is_lit or camera.state == "offline")):
            holds = None
        reason = camera.reason.removeprefix("frozen: ")
        yield Finding(
            "camera",
            names.camera_name(farm.name, camera.name),
            holds,
            f"It is {camera.state}: {reason}.",
            hold,
        )


def hours_of(pen: PenRow) -> CountingHours:
    return CountingHours.parse(pen.counting_hours) or CountingHours()


def _link_is_down(states: Sequence[CameraState], since: Micros) -> bool:
    """Cameras go offline one by one, so those that are merely silent count too."""
    silent = all(s.state == "offline" or (s.last_frame or 0) < since for s in states)
    return len(states) > 1 and silent and any(s.state == "offline" for s in states)


def _changes_the_herd(entry: Entry) -> bool:
    return entry.kind not in ("hand_count", "stated")
