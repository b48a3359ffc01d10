"""A frame is its camera and its capture time. Its row is written after its picture."""

import heapq
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection, Executable, select

from barncount.domain.frozen import is_frozen
from barncount.domain.times import Micros, to_datetime
from barncount.server.store.bulk import Insert, insert_rows
from barncount.server.store.packs import packed_frames
from barncount.server.store.schema.frames import expiry_clock, frames

PICTURES = "pictures"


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


def find_frames(
    connection: Connection,
    camera_id: int,
    span: tuple[Micros, Micros],
    limit: int,
    newest_first: bool = False,
    with_pictures: bool = False,
) -> list[Frame]:
    """The first of those from one time to the other, whether they are packed or not."""
    (first, last), order = span, frames.c.captured_at
    query = select(frames).filter_by(camera_id=camera_id).where(order.between(first, last))
    query = query.filter_by(has_picture=True) if with_pictures else query
    query = query.order_by(order.desc() if newest_first else order).limit(limit)
    found = [Frame(*row) for row in connection.execute(query)]
    if found and len(found) == limit:  # No pack beyond these need be opened.
        reached = found[-1].captured_at
        first, last = (reached, last) if newest_first else (first, reached)
    rows = packed_frames(connection, camera_id, first, last, newest_first, with_pictures)
    packed = (Frame(**row) for row in rows)
    both = heapq.merge(found, packed, key=lambda frame: frame.captured_at, reverse=newest_first)
    return list(islice(both, limit))


def frame_at_or_before(connection: Connection, camera_id: int, moment: Micros) -> Frame | None:
    return next(iter(find_frames(connection, camera_id, (0, moment), 1, newest_first=True)), None)


def forgotten_before(connection: Connection) -> Micros:
    """Earlier frames may have been deleted for their age, so their hours must stay as they are."""
    return int(connection.scalars(select(expiry_clock.c.forgotten_before)).one())


def insert_frames(connection: Connection, new: list[Frame]) -> dict[tuple[int, Micros], int]:
    """The id of each frame that no other replica wrote first, by camera and capture time."""
    rows = [{name: value for name, value in vars(each).items() if name != "id"} for each in new]
    written = insert_rows(connection, frames, rows, _unless_stored)
    return {(camera_id, captured_at): frame_id for camera_id, captured_at, frame_id in written}


def _unless_stored(new: Insert) -> Executable:
    return new.on_conflict_do_nothing().returning(
        frames.c.camera_id, frames.c.captured_at, frames.c.id
    )
