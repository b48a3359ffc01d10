"""What counting remembers of each camera, so that the counting services themselves keep nothing."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, bindparam, select

from barncount.domain.times import MAX_AHEAD, MINUTE, Micros, now
from barncount.server.store.bulk import Insert, among, insert_rows
from barncount.server.store.frames import Frame
from barncount.server.store.schema.frames import camera_memories

SCALE_LASTS = 10 * MINUTE
"""In capture time. The animals' size is then searched afresh, as they grow or are replaced."""
_RECALL = select(camera_memories).where(among(camera_memories.c.camera_id))


@dataclass(frozen=True)
class Memory:
    camera_id: int
    captured_at: Micros = -1
    """Of the newest frame that was counted."""
    model_id: int = 0
    scale: int | None = None
    searched_at: Micros = 0
    """The capture time of the last frame that was counted without a scale."""

    def scale_for(self, frame: Frame, model_id: int) -> int | None:
        is_recent = abs(frame.captured_at - self.searched_at) < SCALE_LASTS
        return self.scale if is_recent and model_id == self.model_id else None

    def after(self, frame: Frame, model_id: int, scale: int | None) -> Self:
        """Once that frame has been counted with `scale_for`, and has given `scale`."""
        searched_at = self.searched_at if self.scale_for(frame, model_id) else frame.captured_at
        return type(self)(self.camera_id, frame.captured_at, model_id, scale, searched_at)


def recall(connection: Connection, camera_ids: Collection[int]) -> dict[int, Memory]:
    stored = {
        row.camera_id: Memory(*row) for row in connection.execute(_RECALL, {"ids": camera_ids})
    }
    return {camera: stored.get(camera, Memory(camera)) for camera in camera_ids}


def remember(connection: Connection, memories: Iterable[Memory]) -> None:
    """Each camera keeps the memory of its newest frame, in whatever order they are counted."""
    # Sorted by camera too, so that two writers lock their rows in the same order.
    ordered = sorted(memories, key=lambda memory: (memory.camera_id, memory.captured_at))
    newest = {memory.camera_id: vars(memory) for memory in ordered}
    insert_rows(
        connection, camera_memories, [*newest.values()], _if_newer, latest=now() + MAX_AHEAD
    )


def _if_newer(new: Insert) -> Insert:
    is_newer = ~camera_memories.c.captured_at.between(new.excluded.captured_at, bindparam("latest"))
    fields = dict(new.excluded.items())
    return new.on_conflict_do_update(index_elements=["camera_id"], set_=fields, where=is_newer)
