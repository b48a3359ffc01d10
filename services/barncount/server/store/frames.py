"""A frame is its camera and its capture time. Its row is written after its picture."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from barncount.domain.frozen import is_frozen
from barncount.domain.times import Micros, to_datetime
from barncount.server.store.database import upsert
from barncount.server.store.schema.frames import frames

PICTURES = "pictures"

_AT_OR_BEFORE = (
    select(frames)
    .where(frames.c.camera_id == bindparam("camera"), frames.c.captured_at <= bindparam("moment"))
    .order_by(frames.c.captured_at.desc())
    .limit(1)
)


@dataclass(frozen=True)
class Frame:
    id: int
    camera_id: int
    captured_at: Micros
    arrived_at: Micros
    digest: bytes
    fingerprint: int
    still_since: Micros
    """When the camera first sent this fingerprint."""
    repeated: bool
    """Whether its bytes are those of the frame before."""
    has_picture: bool = True

    @property
    def key(self) -> str:
        """With the digest in it, other content can never overwrite this picture."""
        name = f"{self.captured_at}-{self.digest.hex()}"
        return f"{PICTURES}/{day_folder(self.arrived_at)}/{self.camera_id}/{name}"

    def is_frozen(self, shows_animals: bool) -> bool:
        return is_frozen(self.captured_at - self.still_since, self.repeated, shows_animals)


def day_folder(arrived_at: Micros) -> str:
    return to_datetime(arrived_at).date().isoformat()


def frame_at_or_before(connection: Connection, camera_id: int, moment: Micros) -> Frame | None:
    row = connection.execute(_AT_OR_BEFORE, {"camera": camera_id, "moment": moment}).first()
    return Frame(*row) if row else None


def insert_frames(connection: Connection, new: list[Frame]) -> dict[tuple[int, Micros], int]:
    """The id of each frame that no other replica wrote first, by camera and capture time."""
    statement = upsert(connection, frames).on_conflict_do_nothing()
    rows = connection.execute(
        statement.returning(frames.c.camera_id, frames.c.captured_at, frames.c.id),
        [{name: value for name, value in vars(frame).items() if name != "id"} for frame in new],
    )
    return {(row.camera_id, row.captured_at): row.id for row in rows}
