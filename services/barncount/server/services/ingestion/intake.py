"""The way in for every frame: its picture is stored, then its row, and then it is acknowledged.

Frames that arrive together share one commit.
"""

import hashlib
import logging
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial

from redis import Redis
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from barncount.cameras.shot import Shot
from barncount.common.background import Loop
from barncount.common.errors import BarncountError, ServiceError
from barncount.common.limits import refuse_large_image
from barncount.common.text import printable
from barncount.domain.names import camera_name
from barncount.domain.times import MAX_AHEAD, MINUTE, now, to_datetime
from barncount.server.metrics import STAGE_SECONDS
from barncount.server.queue import notifications
from barncount.server.services.ingestion.arrivals import Arrivals
from barncount.server.store import backlog
from barncount.server.store.backlog import Lane
from barncount.server.store.camera_states import note_refusal
from barncount.server.store.database import Database
from barncount.server.store.frames import Frame, frame_at_or_before, insert_frames
from barncount.server.store.lookup import find_camera, not_found, view_revisions
from barncount.server.store.objects import Objects
from barncount.vision.picture import check_header

_LIVE_FOR = 5 * MINUTE
_WRITERS = 16
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Arrival:
    farm: str
    camera: str
    shot: Shot
    late: bool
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
        arrival = _Arrival(farm, camera, shot, late)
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
            admission = _Admission(connection, self._max_backlog)
            for arrival in group:
                try:
                    if new := admission.admit(arrival):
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
        pictures = [(frame.key, arrival.shot.image) for arrival, frame, _ in admitted]
        list(self._writers.map(lambda picture: self._objects.put(*picture), pictures))

        lanes: dict[Lane, list[int]] = defaultdict(list)
        written = []
        with self._database.write() as connection:
            firsts = {(f.camera_id, f.captured_at): f for _, f, _ in reversed(admitted)}
            ids = insert_frames(connection, [firsts[identity] for identity in sorted(firsts)])
            for arrival, frame, lane in admitted:
                if frame_id := ids.pop((frame.camera_id, frame.captured_at), None):
                    lanes[lane].append(frame_id)
                    written.append((arrival, frame_id))
            for lane, frame_ids in lanes.items():
                backlog.enqueue(connection, lane, frame_ids)
        for arrival, frame_id in written:
            arrival.receipt.set_result(False)
            STAGE_SECONDS.labels("store").observe(time.monotonic() - arrival.received)
            camera = camera_name(arrival.farm, arrival.camera)
            _log.debug("frame %d is stored for %s", frame_id, camera, extra={"frame": frame_id})
        for species in {lane.species for lane in lanes}:
            notifications.announce(self._redis, notifications.frames_arrived(species))


class _Admission:
    """Accepts or refuses the frames of one group. Lookups are cached, as frames share them."""

    def __init__(self, connection: Connection, max_backlog: int) -> None:
        self._connection, self._max_backlog = connection, max_backlog
        self._camera = cache(partial(find_camera, connection))
        self._views = cache(lambda camera: view_revisions(connection, "camera", [camera])[camera])
        self._length = cache(partial(backlog.lane_length, connection))
        self._added: dict[Lane, int] = defaultdict(int)
        self._admitted: dict[int, list[Frame]] = defaultdict(list)
        self.refusals: dict[int, str] = {}
        """For each camera that sent a faulty frame, what was wrong with it."""

    def admit(self, arrival: _Arrival) -> tuple[Frame, Lane] | None:
        """None for a frame that is stored already."""
        shot, name = arrival.shot, camera_name(arrival.farm, arrival.camera)
        camera = self._camera(arrival.farm, arrival.camera)
        if camera.removed:
            raise not_found(name)
        try:
            _check(shot)
        except BarncountError as error:
            self.refusals[camera.id] = printable(str(error))
            raise
        digest = hashlib.sha256(shot.image).digest()[:16]
        before = frame_at_or_before(self._connection, camera.id, shot.captured_at)
        if before and before.captured_at == shot.captured_at:
            if before.digest == digest:
                return None
            raise ServiceError("ALREADY_EXISTS", f"{name} has another picture at that time")
        views = [view for view in self._views(camera.id) if view.covers(shot.captured_at)]
        if not views:
            raise ServiceError("FAILED_PRECONDITION", f"{name} viewed no pen at that time")
        lane = Lane(camera.farm_id, views[0].species, arrival.late)
        if self._length(lane) + self._added[lane] >= self._max_backlog:
            raise ServiceError("RESOURCE_EXHAUSTED", "the farm's backlog is full; send it later")
        self._added[lane] += 1

        earlier = [before, *self._admitted[camera.id]]
        frame = _frame(camera.id, shot, digest, [each for each in earlier if each])
        self._admitted[camera.id].append(frame)
        return frame, lane


def _frame(camera_id: int, shot: Shot, digest: bytes, others: list[Frame]) -> Frame:
    fingerprint = int.from_bytes(digest[:7]) if shot.fingerprint is None else shot.fingerprint
    earlier = (other for other in others if other.captured_at < shot.captured_at)
    previous = max(earlier, key=lambda other: other.captured_at, default=None)
    is_still = previous and previous.fingerprint == fingerprint
    since = previous.still_since if previous and is_still else shot.captured_at
    repeated = previous is not None and previous.digest == digest
    return Frame(0, camera_id, shot.captured_at, now(), digest, fingerprint, since, repeated)


def _check(shot: Shot) -> None:
    if shot.captured_at <= 0:
        raise ServiceError("INVALID_ARGUMENT", "the frame needs a capture time after 1970")
    if shot.captured_at > now() + MAX_AHEAD:
        raise ServiceError(
            "OUT_OF_RANGE",
            f"the capture time {to_datetime(shot.captured_at):%Y-%m-%d %H:%M:%S} UTC is over "
            "five minutes ahead; check the sender's clock and time zone",
        )
    refuse_large_image(len(shot.image))
    check_header(shot.image)
