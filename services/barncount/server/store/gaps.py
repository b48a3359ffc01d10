"""The latest span in which frames that were pulled from a camera were lost."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, update

from barncount.common.plurals import number_of
from barncount.domain.times import DAY, Micros, now, to_datetime
from barncount.server.store.schema.farms import cameras

_SHOWN_FOR = 7 * DAY


@dataclass(frozen=True)
class Gap:
    frames: int
    first: Micros
    last: Micros

    def __str__(self) -> str:
        first, last = (f"{to_datetime(each):%Y-%m-%d %H:%M}" for each in (self.first, self.last))
        lost = number_of(self.frames, "frame")
        return f"the server could not store {lost} from {first} to {last} UTC"


def report_gap(connection: Connection, camera_id: int, gap: Gap) -> None:
    values = {"gap_frames": gap.frames, "gap_first": gap.first, "gap_last": gap.last}
    connection.execute(update(cameras).filter_by(id=camera_id).values(values))


def recent_gap(camera: Any) -> str:
    """In words, from a camera's row. Empty where it has none."""
    if not camera.gap_frames or camera.gap_last < now() - _SHOWN_FOR:
        return ""
    return str(Gap(camera.gap_frames, camera.gap_first, camera.gap_last))
