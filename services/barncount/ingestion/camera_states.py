"""A camera's state, from its newest frame and from what its puller reports."""

from sqlalchemy import Connection, func, select

from barncount.herd.inventory import stale_after
from barncount.herd.names import camera_name
from barncount.herd.times import FOREVER, SECOND, now
from barncount.store.frames import FROZEN, Frame, frame_at_or_before
from barncount.store.lookup import FarmRow
from barncount.store.results import newest_outcome
from barncount.store.schema import cameras, pens, views
from barncount.v1.farms_pb2 import CameraState
from barncount.wire import timestamp

_WINDOW = (
    select(func.coalesce(func.max(pens.c.window_seconds), 0))
    .select_from(views.join(pens))
    .where(views.c.camera_id == cameras.c.id, views.c.until == FOREVER)
    .scalar_subquery()
)


def camera_states(
    connection: Connection, farm: FarmRow, after: str, limit: int
) -> list[CameraState]:
    query = select(cameras, _WINDOW.label("window_seconds")).filter_by(
        farm_id=farm.id, removed=False
    )
    query = query.where(cameras.c.name > after).order_by(cameras.c.name).limit(limit)
    states = []
    for row in connection.execute(query).all():
        frame = frame_at_or_before(connection, row.id, FOREVER)
        patience = stale_after(int(max(row.window_seconds, row.every_seconds) * SECOND))
        if not row.window_seconds:
            state, reason = CameraState.STATE_WAITING, "it views no pen"
        elif row.fault:
            state, reason = CameraState.STATE_OFFLINE, row.fault
        else:
            state, reason = _state_by_frame(connection, frame, patience)
        states.append(
            CameraState(
                camera=camera_name(farm.name, row.name),
                state=state,
                reason=reason,
                last_frame_time=timestamp(frame.captured_at if frame else None),
            )
        )
    return states


def _state_by_frame(
    connection: Connection, frame: Frame | None, patience: int
) -> tuple[CameraState.State.ValueType, str]:
    if frame is None:
        return CameraState.STATE_WAITING, "no frame yet"
    if now() - frame.captured_at > patience:
        return CameraState.STATE_OFFLINE, "no recent frame"
    outcome = newest_outcome(connection, frame.camera_id)
    if frame.still and (frame.repeated or (outcome and outcome.reason == FROZEN)):
        return CameraState.STATE_FROZEN, FROZEN
    if outcome and outcome.status != "counted" and outcome.reason != FROZEN:
        return CameraState.STATE_UNUSABLE, outcome.reason or ""
    return CameraState.STATE_ONLINE, ""
