"""Take a batch from the stream, count it, commit the results, and only then acknowledge it."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from typing import get_args

from redis import Redis

from barncount.common.background import Loop
from barncount.common.errors import BarncountError, ModelError, OutageError
from barncount.domain.pauses import PAUSED, Pause
from barncount.domain.sight import MOVED, Sight
from barncount.server.metrics import FRAMES, STAGE_SECONDS
from barncount.server.outcomes import Method, WithheldPictureError
from barncount.server.queue import notifications
from barncount.server.queue.stream import Entry, WorkStream
from barncount.server.services.counting.batch_size import BatchSize
from barncount.server.services.counting.frame_counter import FrameCounter
from barncount.server.services.counting.lookout import Lookout, Seen, wants_glimpses
from barncount.server.store import backlog
from barncount.server.store.camera_memories import Memory, recall, remember
from barncount.server.store.database import Database
from barncount.server.store.floors import add_to_floors
from barncount.server.store.lookup import farm_ids_of, view_revisions
from barncount.server.store.models import Version
from barncount.server.store.opinions import ask_where_due
from barncount.server.store.pauses import pauses_of
from barncount.server.store.promotions import Target
from barncount.server.store.results import Job, Outcome, Status, record_results
from barncount.server.store.sights import sights_of
from barncount.vision.alignment import Glimpse
from barncount.vision.picture import Picture

_MAX_ATTEMPTS = 3
_WAIT_MS = 500
# Failed frames are retried one at a time, so that a crash is charged only to its own frame.
_TRIAL = threading.Lock()
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Batch:
    entry: Entry | None
    reclaimed: bool


@dataclass
class _Work:
    job: Job
    version: Version
    memory: Memory
    sight: Sight
    wants_glimpse: bool
    glimpse: Glimpse | None = None

    def look(self, picture: Picture) -> None:
        self.glimpse = Glimpse.of(picture) if self.wants_glimpse else None


class Consumer:
    def __init__(
        self,
        database: Database,
        redis: Redis,
        counter: FrameCounter,
        lookout: Lookout,
        batch_size: BatchSize,
        reclaim_after: float,
        on_take: Callable[[], None],
    ) -> None:
        self._database, self._redis, self._counter = database, redis, counter
        self._lookout = lookout
        self._stream = WorkStream(redis, counter.species)
        self._batch_size, self._reclaim_after, self._on_take = batch_size, reclaim_after, on_take
        self._name, self._next_reclaim = uuid.uuid4().hex, 0.0
        self._batch: _Batch | None = None
        for status in get_args(Status):  # So that the first one shows as an increase.
            FRAMES.labels(counter.species, status)
        self.loop = Loop(f"{counter.species} consumer", self._step, rest=0)

    def _step(self) -> bool:
        # An outage leaves the batch here, to be tried again.
        batch = self._batch = self._batch or self._take()
        if batch.entry:
            works = self._prepare(batch.entry.frame_ids)
            # A reclaimed batch may hold the frame that killed its consumer, so each is tried alone.
            suspects = works if batch.reclaimed else self._count_together(works)
            for work in suspects:
                with _TRIAL:
                    self._count_alone(work)
            self._stream.acknowledge(batch.entry)
        self._batch = None
        return True

    def _take(self) -> _Batch:
        if time.monotonic() > self._next_reclaim:
            if entry := self._stream.reclaim(self._name, self._reclaim_after):
                return _Batch(entry, reclaimed=True)
            self._next_reclaim = time.monotonic() + self._reclaim_after / 4
        if entry := self._stream.take(self._name, _WAIT_MS):
            self._on_take()
        return _Batch(entry, reclaimed=False)

    def _prepare(self, frame_ids: Sequence[int]) -> list[_Work]:
        """Each frame with the views of its time, and the model that serves its camera now."""
        registry, species = self._counter.registry, self._counter.species
        with self._database.read() as connection:
            frames = backlog.still_waiting(connection, frame_ids)
            farms = farm_ids_of(connection, {frame.camera_id for frame in frames})
            revisions = view_revisions(connection, "camera", farms)
            memories, sights = recall(connection, farms), sights_of(connection, farms)
            pauses = pauses_of(connection, {v.pen_id for own in revisions.values() for v in own})
            in_force = registry.in_force(connection, set(farms.values()))
            targets = {camera: Target(farm, camera) for camera, farm in farms.items()}
            models = {camera: in_force.serving(each, species) for camera, each in targets.items()}
            one_of_each = {model: targets[camera] for camera, model in models.items()}
            versions = {
                model: registry.serving(connection, in_force, target, species)
                for model, target in one_of_each.items()
            }
        works, due = [], wants_glimpses(sights, frames)
        for frame in frames:
            camera, moment = frame.camera_id, frame.captured_at
            views = [view for view in revisions[camera] if view.covers(moment)]
            paused = (v.pen_id for v in views if pauses.get(v.pen_id, Pause()).covers(moment))
            job = Job(frame, views, dict.fromkeys(paused, PAUSED))
            version = versions[models[camera]]
            works.append(_Work(job, version, memories[camera], sights[camera], camera in due))
        return works

    def _count(self, work: _Work) -> Outcome:
        scale = work.memory.scale_for(work.job.frame, work.version.id)
        return self._counter.count_frame(work.job, work.version, scale, work.look)

    def _count_together(self, works: list[_Work]) -> list[_Work]:
        """Returns those that failed."""
        started = time.monotonic()
        futures = [(work, self._counter.pool.submit(partial(self._count, work))) for work in works]
        wait([future for _, future in futures])
        self._batch_size.learn(len(works), time.monotonic() - started)
        self._record([(work, done.result()) for work, done in futures if not done.exception()])
        return [work for work, done in futures if done.exception()]

    def _count_alone(self, work: _Work) -> None:
        job, reason = work.job, "the counting service died on it"
        while True:
            self._counter.require_health()
            # Charged beforehand, as a crash would leave no one to charge it.
            attempt = self._charge(job, 1)
            if attempt is None:
                return
            if attempt > _MAX_ATTEMPTS:
                _log.warning(
                    "frame %d is set aside: %s", job.frame.id, reason, extra={"frame": job.frame.id}
                )
                outcome = Method([work.version.record]).without_count("set_aside", reason)
                break
            try:
                outcome = self._count(work)
                break
            except OutageError:
                self._charge(job, -1)
                raise
            except (ModelError, WithheldPictureError) as error:
                reason = str(error)
                if attempt < _MAX_ATTEMPTS:
                    return  # These may pass. The frame comes again when its lease runs out.
            except BarncountError as error:
                reason = str(error)
            except Exception as error:
                _log.exception("frame %d failed", job.frame.id, extra={"frame": job.frame.id})
                reason = f"counting it failed with {type(error).__name__}"
        self._record([(work, outcome)])

    def _charge(self, job: Job, attempts: int) -> int | None:
        with self._database.write() as connection:
            return backlog.add_attempts(connection, job.frame.id, attempts)

    def _record(self, done: list[tuple[_Work, Outcome]]) -> None:
        if not done:
            return
        seen = [
            Seen(work.job.frame, work.glimpse, outcome.count)
            for work, outcome in done
            if work.glimpse and outcome.count is not None
        ]
        with self._lookout.checking(seen) as report:
            done = [(work, _unless_astray(work, outcome, report.astray)) for work, outcome in done]
            with STAGE_SECONDS.labels("commit").time(), self._database.write() as connection:
                written = record_results(connection, [(work.job, out) for work, out in done])
                memories = (w.memory.after(w.job.frame, w.version.id, o.scale) for w, o in done)
                remember(connection, memories)
                ask_where_due(connection, self._counter.species, written)
                add_to_floors(connection, written)
                report.save(connection)
        pens = {view.pen_id for job, _ in written for view in job.views}
        notifications.announce(self._redis, notifications.PENS_CHANGED, pens)
        for job, outcome in written:
            FRAMES.labels(self._counter.species, outcome.status).inc()
            _log.debug(
                "frame %d is %s", job.frame.id, outcome.status, extra={"frame": job.frame.id}
            )


def _unless_astray(work: _Work, outcome: Outcome, astray: set[int]) -> Outcome:
    frame = work.job.frame
    is_astray = frame.id in astray if work.glimpse else work.sight.withholds(frame.captured_at)
    if is_astray and outcome.status == "counted":
        return Method([work.version.record]).without_count("unusable", MOVED)
    return outcome
