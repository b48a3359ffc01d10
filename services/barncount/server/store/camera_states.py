"""A camera's state, from its newest frame and from what its puller reports."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select, update

from barncount.domain.frozen import FROZEN
from barncount.domain.inventory import stale_after
from barncount.domain.pauses import PAUSED
from barncount.domain.sight import MOVED, Sight
from barncount.domain.times import FOREVER, MAX_AHEAD, SECOND, Micros, now
from barncount.server.store.frames import Frame
from barncount.server.store.gaps import recent_gap
from barncount.server.store.schema.columns import LIVE
from barncount.server.store.schema.farms import cameras, pens, views
from barncount.server.store.schema.frames import frames, results
from barncount.server.store.sights import sights_of

State: TypeAlias = Literal["waiting", "online", "offline", "frozen", "unusable", "moved"]

_AT_ONCE = 10_000  # A statement takes only so many parameters.
_WINDOW = (
    select(func.coalesce(func.max(pens.c.window_seconds), 0))
    .select_from(views.join(pens))
    .where(views.c.camera_id == cameras.c.id, views.c.until == FOREVER)
    .scalar_subquery()
)
_earlier, _its_result = frames.alias(), results.alias()
_NEWEST_FRAME = (
    select(_earlier.c.id)
    .where(_earlier.c.camera_id == cameras.c.id, _earlier.c.captured_at <= bindparam("until"))
    .order_by(_earlier.c.captured_at.desc())
    .limit(1)
    .correlate(cameras)
)
_NEWEST_WITH_RESULT = _NEWEST_FRAME.join(
    _its_result, (_its_result.c.frame_id == _earlier.c.id) & (_its_result.c.pass_id == LIVE)
)
# Each camera with its newest frame, and the live result of that frame or else of an earlier one.
_CAMERAS = (
    select(cameras, _WINDOW.label("window_seconds"), results.c.status, results.c.reason)
    .add_columns(*(column.label(f"frame_{column.key}") for column in frames.c))
    .select_from(cameras)
    .outerjoin(frames, frames.c.id == _NEWEST_FRAME.scalar_subquery())
    .outerjoin(
        results,
        (results.c.frame_id == _NEWEST_WITH_RESULT.scalar_subquery()) & (results.c.pass_id == LIVE),
    )
    .where(~cameras.c.removed)
    .order_by(cameras.c.name)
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
    connection: Connection,
    *conditions: ColumnElement[bool],
    limit: int | None = None,
    moment: Micros | None = None,
) -> list[CameraState]:
    moment = moment or now()
    query = _CAMERAS.where(*conditions).limit(limit)
    rows = connection.execute(query, {"until": moment + MAX_AHEAD}).all()
    states = []
    sights: dict[int, Sight] = {}
    for first in range(0, len(rows), _AT_ONCE):
        sights |= sights_of(connection, [row.id for row in rows[first : first + _AT_ONCE]])
    for row in rows:
        frame = Frame(*row[-len(frames.c) :]) if row.frame_id else None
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
            found = _state_by_frame(frame, row, moment - patience, sights[row.id])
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
    frame: Frame | None, result: Row[Any], recent: Micros, sight: Sight
) -> tuple[State, str]:
    if frame is None:
        return "waiting", "no frame yet"
    if frame.captured_at < recent:
        return "offline", "no recent frame"
    if sight.is_moved:
        return "moved", sight.reason
    if result.reason == PAUSED:
        return "online", "its pens are paused"
    if frame.is_frozen(shows_animals=result.reason == FROZEN):
        return "frozen", FROZEN
    if result.status not in (None, "counted") and result.reason not in (FROZEN, MOVED):
        return "unusable", result.reason or ""
    return "online", ""
