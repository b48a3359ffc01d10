"""What one check of a farm finds. Only live results of the last hours take part."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from barncount.domain import alerts, names
from barncount.domain.alerts import PARTS, Bias, Kind
from barncount.domain.book import Entry, balance_at
from barncount.domain.estimate import Count, Estimate, estimate_pen
from barncount.domain.inventory import Window, stale_after
from barncount.domain.losses import Shortfall
from barncount.domain.times import FOREVER, MINUTE, SECOND, Micros, find_zone
from barncount.domain.trust import Level, Witness, disagreement, disputed
from barncount.server.services.alerts.live_counts import LiveCounts, hours_of
from barncount.server.store.camera_states import CameraState, camera_states
from barncount.server.store.lookup import FarmRow, PenRow
from barncount.server.store.schema.farms import cameras, views

_CAMERA_HOLD = 10 * MINUTE
_DOWN = ("offline", "frozen", "unusable")


class Evidence(NamedTuple):
    """A picture that an alert shows."""

    caption: str
    camera: str
    captured_at: Micros
    drawn: Literal["count", "second opinion"] | None = None


@dataclass(frozen=True)
class Finding:
    kind: Kind
    subject: str
    holds: bool | None
    """None leaves an open alert open, and opens none."""
    message: str = ""
    hold: Micros = 0
    """How long `holds` must stay true before the alert opens, or false before it resolves."""
    pictures: Sequence[Evidence] = ()
    pens: Sequence[str] = ()
    """Where the subject is a camera: the short names of the pens that it views."""


def herd_findings(
    live: LiveCounts,
    book: Sequence[Entry],
    bias: Bias | None,
    trust: Level,
    short: Shortfall | None,
) -> Iterator[Finding]:
    pen, most = live.pen, alerts.capacity(live.pen)
    name = names.pen_name(pen.farm, pen.name)
    windows = _parts(live) if pen.booked is not None or most is not None else []
    parts = [window.estimate for window in windows]
    seen = parts[-1].count if parts else 0
    caveat = " The count is doubtful, so the camera may be at fault." * (trust == "doubtful")
    if pen.booked is not None:
        holds = None
        if windows:
            start = windows[-1].end - live.span
            during = [balance_at(book, start), *(e.balance for e in book if e.at > start)]
            booked = [balance for balance in during if balance is not None]
            counts = [part.count for part in parts]
            holds = alerts.count_is_off(counts, booked, pen.booked, bias, short)
        usual = f", which it usually counts as {pen.booked * bias.factor:.0f}" if bias else ""
        message = f"The camera counts {seen}, and the book has {pen.booked}{usual}.{caveat}"
        if short and short.holds and abs(seen - pen.booked * (bias.factor if bias else 1)) < 2:
            message = (
                f"For a day, the camera has counted about {max(1, round(short.animals))} fewer "
                f"than on the days before. The book has {pen.booked}.{caveat}"
            )
        yield Finding("count", name, holds, message)
    if most is not None:
        holds = alerts.is_overstocked([*map(_narrow, windows)], most, bias) if parts else None
        animals = round(seen / bias.factor) if bias else seen
        message = f"It holds {animals}, and has room for {most}.{caveat}"
        yield Finding("overstocked", name, holds, message)


def doubt_findings(
    pen: PenRow, witnesses: Sequence[Witness], bias: Bias | None
) -> Iterator[Finding]:
    for witness, opinion in disputed(witnesses, bias)[:1]:
        camera, at = names.camera_name(pen.farm, witness.camera), witness.shown_at or opinion.at
        pictures = [
            Evidence("The model that counts", camera, at, "count"),
            Evidence("The thorough model", camera, at, "second opinion"),
        ]
        name = names.pen_name(pen.farm, pen.name)
        yield Finding("doubtful", name, True, disagreement(witness, opinion), pictures=pictures)


def _narrow(window: Window) -> Estimate:
    """Without the model's range, which would keep a nearly full pen overstocked for ever."""
    seen = {
        view: [Count(c.animals, hidden=c.hidden) for c in own] for view, own in window.seen.items()
    }
    return estimate_pen(seen) or window.estimate


def _parts(live: LiveCounts) -> list[Window]:
    """The span's three periods. Empty unless the pen was seen in each, and is seen now."""
    pen, end, part = live.pen, live.newest(), live.span // PARTS
    is_fresh = live.moment - end <= stale_after(pen.window_seconds * SECOND)
    if not is_fresh or hours_of(pen).open_for(end, find_zone(pen.time_zone)) < live.span:
        return []
    ends = [end - part * back for back in reversed(range(PARTS))]
    windows = [window for each in ends if (window := live.window(each - part, each))]
    return windows if len(windows) == PARTS else []


def camera_findings(
    connection: Connection, farm: FarmRow, pens: Sequence[PenRow], moment: Micros
) -> Iterator[Finding]:
    """`pens` leaves out the paused ones. A camera that views no other raises no alert."""
    by_id, zone = {pen.id: pen for pen in pens}, find_zone(farm.time_zone)
    current = select(views.c.camera_id, views.c.pen_id).where(
        views.c.pen_id.in_(by_id), views.c.until == FOREVER
    )
    viewed: dict[int, list[PenRow]] = defaultdict(list)
    for camera_id, pen_id in connection.execute(current):
        viewed[camera_id].append(by_id[pen_id])
    states = [
        state
        for state in camera_states(connection, cameras.c.farm_id == farm.id)
        if state.state != "waiting" and state.id in viewed
    ]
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
        name, reason = (
            names.camera_name(farm.name, camera.name),
            camera.reason.removeprefix("frozen: "),
        )
        own = sorted({pen.name for pen in viewed[camera.id]})
        yield Finding("camera", name, holds, f"It is {camera.state}: {reason}.", hold, pens=own)
        if (sight := camera.sight).is_moved:
            pictures = [
                Evidence("Before", name, sight.steady_at),
                Evidence("After", name, sight.checked_at),
            ]
            message = f"{sight.reason.capitalize()}. Its frames get no count."
            yield Finding("moved", name, True, message, pictures=pictures, pens=own)


def _link_is_down(states: Sequence[CameraState], since: Micros) -> bool:
    """Cameras go offline one by one, so those that are merely silent count too."""
    silent = all(s.state == "offline" or (s.last_frame or 0) < since for s in states)
    return len(states) > 1 and silent and any(s.state == "offline" for s in states)
