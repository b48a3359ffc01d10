"""The way in for every frame: its picture is stored, then its row, and then it is acknowledged.

Frames that arrive together share one commit.
"""

import logging
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from redis import Redis
from sqlalchemy.exc import SQLAlchemyError

from barncount.cameras.shot import Shot
from barncount.common.background import Loop
from barncount.domain.names import camera_name
from barncount.domain.times import MINUTE, now
from barncount.server.metrics import STAGE_SECONDS
from barncount.server.queue import notifications
from barncount.server.services.ingestion.admission import Admission, Sent
from barncount.server.services.ingestion.arrivals import Arrivals
from barncount.server.store import backlog
from barncount.server.store.backlog import Lane
from barncount.server.store.camera_states import note_refusal
from barncount.server.store.database import Database
from barncount.server.store.frames import Frame, insert_frames
from barncount.server.store.objects import Objects

_LIVE_FOR = 5 * MINUTE
_WRITERS = 16
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Arrival:
    sent: Sent
    receipt: Future[bool] = field(default_factory=Future)
    received: float = field(default_factory=time.monotonic)


class Intake:
    def __init__(
        self, database: Database, objects: Objects, redis: Redis, max_backlog: int
    ) -> None:
        self._database, self._objects, self._redis = database, objects, redis
        self._max_backlog = max_backlog
        self._arrivals = Arrivals[_Arrival]()
        self._writers = ThreadPoolExecutor(_WRITERS, "picture-writer")
        self.loop = Loop("intake", self._commit_next_group, rest=1)

    def submit(self, farm: str, camera: str, shot: Shot) -> Future[bool]:
        """Resolves once the frame is safe, to whether it had been sent before."""
        late = shot.backfill or now() - shot.captured_at > _LIVE_FOR
        arrival = _Arrival(Sent(farm, camera, shot, late))
        self._arrivals.put(arrival, late)
        self.loop.wake()
        return arrival.receipt

    def _commit_next_group(self) -> bool:
        taken = self._arrivals.next_group()
        group = [arrival for arrival in taken if arrival.receipt.set_running_or_notify_cancel()]
        try:
            # A frame that lost its row to another of the same time is decided next round.
            while waiting := [arrival for arrival in group if not arrival.receipt.done()]:
                self._commit(waiting)
        except Exception as error:
            for arrival in group:
                if not arrival.receipt.done():
                    arrival.receipt.set_exception(error)
        return bool(taken)

    def _commit(self, group: list[_Arrival]) -> None:
        admitted: list[tuple[_Arrival, Frame, Lane]] = []
        with self._database.read() as connection:
            admission = Admission(connection, [each.sent for each in group], self._max_backlog)
            for arrival in group:
                try:
                    if new := admission.admit(arrival.sent):
                        admitted.append((arrival, *new))
                    else:
                        arrival.receipt.set_result(True)
                except SQLAlchemyError:
                    raise
                except Exception as error:  # One bad frame must not fail the rest of its group.
                    arrival.receipt.set_exception(error)
        for camera_id, reason in admission.refusals.items():
            with self._database.write() as connection:
                note_refusal(connection, camera_id, reason)
        if not admitted:
            return
        self._objects.require_room()
        pictures = [(frame.key, arrival.sent.shot.image) for arrival, frame, _ in admitted]
        shares = (pictures[first::_WRITERS] for first in range(min(_WRITERS, len(pictures))))
        list(self._writers.map(self._store, shares))

        lanes: dict[Lane, list[int]] = defaultdict(list)
        written = []
        with self._database.write() as connection:
            firsts = {(f.camera_id, f.captured_at): f for _, f, _ in reversed(admitted)}
            ids = insert_frames(connection, [firsts[identity] for identity in sorted(firsts)])
            for arrival, frame, lane in admitted:
                if frame_id := ids.pop((frame.camera_id, frame.captured_at), None):
                    lanes[lane].append(frame_id)
                    written.append((arrival, frame_id))
            backlog.enqueue(connection, lanes)
        for arrival, frame_id in written:
            arrival.receipt.set_result(False)
            STAGE_SECONDS.labels("store").observe(time.monotonic() - arrival.received)
            camera = camera_name(arrival.sent.farm, arrival.sent.camera)
            _log.debug("frame %d is stored for %s", frame_id, camera, extra={"frame": frame_id})
        for species in {lane.species for lane in lanes}:
            notifications.announce(self._redis, notifications.frames_arrived(species))

    def _store(self, pictures: list[tuple[str, bytes]]) -> None:
        for key, image in pictures:
            self._objects.put_new(key, image)
