"""A camera's state, from its newest frame and from what its puller reports."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from sqlalchemy import ColumnElement, Connection, func, select, update

from barncount.domain.frozen import FROZEN
from barncount.domain.inventory import stale_after
from barncount.domain.pauses import PAUSED
from barncount.domain.sight import MOVED, Sight
from barncount.domain.times import FOREVER, MAX_AHEAD, SECOND, Micros, now
from barncount.server.store.frames import Frame, frame_at_or_before
from barncount.server.store.gaps import recent_gap
from barncount.server.store.results import newest_outcome
from barncount.server.store.schema.farms import cameras, pens, views
from barncount.server.store.sights import sights_of

State: TypeAlias = Literal["waiting", "online", "offline", "frozen", "unusable", "moved"]

_AT_ONCE = 10_000  # A statement takes only so many parameters.
_WINDOW = (
    select(func.coalesce(func.max(pens.c.window_seconds), 0))
    .select_from(views.join(pens))
    .where(views.c.camera_id == cameras.c.id, views.c.until == FOREVER)
    .scalar_subquery()
)


@dataclass(frozen=True)
class CameraState:
    id: int
    name: str
    state: State
    reason: str
    last_frame: Micros | None
    clock_error: Micros
    sight: Sight


def camera_states(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[CameraState]:
    query = select(cameras, _WINDOW.label("window_seconds")).where(~cameras.c.removed, *conditions)
    rows = connection.execute(query.order_by(cameras.c.name).limit(limit)).all()
    states = []
    sights: dict[int, Sight] = {}
    for first in range(0, len(rows), _AT_ONCE):
        sights |= sights_of(connection, [row.id for row in rows[first : first + _AT_ONCE]])
    for row in rows:
        frame = frame_at_or_before(connection, row.id, now() + MAX_AHEAD)
        patience = stale_after(int(max(row.window_seconds, row.every_seconds) * SECOND))
        found: tuple[State, str]
        if not row.window_seconds:
            found = "waiting", "it views no pen"
        # A gateway's report of a fault stays until a newer frame shows that the camera works.
        elif row.fault and (
            row.sealed_url or not frame or frame.captured_at < (row.reported_at or 0)
        ):
            found = "offline", row.fault
        else:
            found = _state_by_frame(connection, frame, patience, sights[row.id])
            is_latest = row.refusal and (not frame or frame.arrived_at < row.refused_at)
            if is_latest and found[0] in ("waiting", "offline"):
                found = found[0], f"its last frame was refused: {row.refusal}"
        found = found[0], "; ".join(filter(None, (found[1], recent_gap(row))))
        last_frame, clock_error = frame.captured_at if frame else None, row.clock_error or 0
        states.append(
            CameraState(row.id, row.name, *found, last_frame, clock_error, sights[row.id])
        )
    return states


def note_refusal(connection: Connection, camera_id: int, reason: str) -> None:
    connection.execute(
        update(cameras).filter_by(id=camera_id).values(refusal=reason, refused_at=now())
    )


def _state_by_frame(
    connection: Connection, frame: Frame | None, patience: int, sight: Sight
) -> tuple[State, str]:
    if frame is None:
        return "waiting", "no frame yet"
    if now() - frame.captured_at > patience:
        return "offline", "no recent frame"
    if sight.is_moved:
        return "moved", sight.reason
    outcome = newest_outcome(connection, frame)
    if outcome and outcome.reason == PAUSED:
        return "online", "its pens are paused"
    if frame.is_frozen(shows_animals=outcome is not None and outcome.reason == FROZEN):
        return "frozen", FROZEN
    if outcome and outcome.status != "counted" and outcome.reason not in (FROZEN, MOVED):
        return "unusable", outcome.reason or ""
    return "online", ""
