"""Keep the stream two batches deep, so that the backlog's order decides what is counted next."""

from barncount.common.background import Loop
from barncount.domain.species import Species
from barncount.domain.times import SECOND
from barncount.server.queue.stream import WorkStream
from barncount.server.services.counting.batch_size import BatchSize
from barncount.server.store import backlog
from barncount.server.store.database import Database

_DEPTH, _LATE_SHARE = 2, 2


class Dispatcher:
    def __init__(
        self,
        database: Database,
        stream: WorkStream,
        species: Species,
        size: BatchSize,
        lease: float,
    ) -> None:
        self._database, self._stream, self._species = database, stream, species
        self._size, self._lease = size, int(lease * SECOND)
        self.loop = Loop(f"{species} dispatcher", self._top_up, rest=1)

    def _top_up(self) -> bool:
        waiting = self._stream.waiting()
        if waiting is None:  # Redis is new or wiped, so no leased frame is in it.
            with self._database.write() as connection:
                backlog.end_leases(connection, self._species)
            self._stream.create()
        if (waiting or 0) >= _DEPTH:
            return False
        room = self._size.frames
        # A live frame that arrives next must not find a long row of late ones before it.
        late_room = 0 if waiting else room // _LATE_SHARE
        with self._database.read() as connection:
            if not backlog.any_due(connection, self._species, late_room > 0):
                return False
        with self._database.write() as connection:
            frame_ids = backlog.lease(connection, self._species, room, late_room, self._lease)
        if frame_ids:
            self._stream.add(frame_ids)
        return len(frame_ids) == room
