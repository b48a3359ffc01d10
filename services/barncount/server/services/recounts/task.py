"""A worker's part: send one chunk's pictures to the counting service, and commit the results."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial

from google.protobuf.json_format import ParseDict
from redis import Redis

from barncount.client.connection import Connection
from barncount.client.results import count_remotely
from barncount.client.wire import zone_messages
from barncount.common.errors import OutageError, ServiceError
from barncount.domain.names import farm_name
from barncount.domain.species import Species
from barncount.domain.times import SECOND
from barncount.inference.result import Result
from barncount.server.outcomes import CountImage, Method, MissingPictureError, count_frame
from barncount.server.queue import notifications
from barncount.server.registry.choice import min_score_of
from barncount.server.store import chunks
from barncount.server.store.camera_memories import SCALE_LASTS
from barncount.server.store.chunks import Chunk
from barncount.server.store.database import Database
from barncount.server.store.models import versions_by_id
from barncount.server.store.objects import Objects, require_marked
from barncount.server.store.recounts import RECOUNTS
from barncount.server.store.results import Job, Outcome
from barncount.server.store.schema.tasks import chunks as table
from barncount.v1.common_pb2 import CountOptions
from barncount.vision.zones import Zone

_TIMEOUT_SECONDS = 300
_NO_FAULT_OF_THE_CHUNK = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")
_log = logging.getLogger(__name__)


class Recounter:
    def __init__(
        self,
        database: Database,
        objects: Objects,
        redis: Redis,
        addresses: Mapping[Species, str],
        at_once: int,
        lease: float,
    ) -> None:
        self._database, self._objects, self._redis = database, objects, redis
        self._addresses, self._at_once, self._lease = addresses, at_once, lease

    def run(self, chunk_id: int) -> None:
        with self._database.write() as connection:
            chunk = chunks.claim(connection, chunk_id, int(self._lease * SECOND))
        if chunk is None:
            return
        try:
            outcomes = self._count(chunk)
            with self._database.write() as connection:
                chunks.finish(connection, chunk, outcomes)
        except ServiceError as error:
            self._give_up(chunk, error)
        notifications.announce(self._redis, notifications.CHUNK_DONE)

    def _count(self, chunk: Chunk) -> list[Outcome | None]:
        with self._database.read() as database:
            versions = versions_by_id(database, chunk.model_ids)
        asked = ParseDict(chunk.recount.spec.get("options", {}), CountOptions())
        records = [versions[model_id].record for model_id in chunk.model_ids]
        method, species = Method(records, asked.tta, min_score_of(asked)), records[0].species
        model, *others = (f"@{model_id}" for model_id in chunk.model_ids)
        options = CountOptions(
            model=model, ensemble=others, tta=method.tta, min_score=method.min_score
        )
        service = Connection(self._addresses[species], chunk.secret, None, None, _TIMEOUT_SECONDS)

        def count(image: bytes, zones: Sequence[Zone], scale: int | None) -> Result:
            return count_remotely(
                service,
                species,
                image=image,
                zones=zone_messages({zone.name: zone.corners for zone in zones}),
                scope=farm_name(chunk.recount.farm),
                options=options,
                scale=scale,
                low_priority=True,
            )

        pool = ThreadPoolExecutor(self._at_once)
        try:
            futures = _submit(pool, partial(self._count_frame, method, count), chunk.jobs)
            while (state := wait(futures, self._lease / 3, FIRST_EXCEPTION)).not_done:
                for future in state.done:
                    future.result()
                self._renew(chunk)
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            service.close()

    def _count_frame(
        self, method: Method, count: CountImage, job: Job, scale: int | None
    ) -> Outcome | None:
        """None where its picture is gone."""
        if not job.frame.has_picture:
            return None
        try:
            return count_frame(job, self._objects, method, count, scale)
        except MissingPictureError:
            require_marked(self._objects)
            return None
        except ServiceError as error:
            if error.code != "INVALID_ARGUMENT":
                raise
            return method.without_count("set_aside", str(error))

    def _renew(self, chunk: Chunk) -> None:
        with self._database.write() as connection:
            if not chunks.renew(connection, chunk, int(self._lease * SECOND)):
                raise ServiceError("CANCELLED", "the chunk was taken back")

    def _give_up(self, chunk: Chunk, error: ServiceError) -> None:
        _log.warning("a chunk of %s waits: %s", RECOUNTS.name(chunk.recount), error)
        is_outage = error.code in _NO_FAULT_OF_THE_CHUNK
        held = (table.c.id == chunk.id) & (table.c.key_id == chunk.key_id)
        with suppress(OutageError), self._database.write() as connection:
            recount = RECOUNTS.find(connection, chunk.recount.farm, chunk.recount.id, True)
            if chunks.renew(connection, chunk, 0) and not is_outage:
                RECOUNTS.change(connection, recount, message=str(error))
            chunks.let_go(connection, held, attempts=table.c.attempts - int(is_outage))
        time.sleep(1)


def _submit(
    pool: ThreadPoolExecutor, count: Callable[[Job, int | None], Outcome | None], jobs: list[Job]
) -> list[Future[Outcome | None]]:
    """One frame searches for the scale, and those of the next minutes start from what it found.

    `jobs` are one camera's, in order of capture. The scale that each gets depends only on the
    chunk, and not on which thread finishes first.
    """
    runs: list[list[Job]] = []
    for job in jobs:
        if not runs or job.frame.captured_at - runs[-1][0].frame.captured_at >= SCALE_LASTS:
            runs.append([])
        runs[-1].append(job)

    def follow(search: Future[Outcome | None], job: Job) -> Outcome | None:
        found = search.result()
        return count(job, found.scale if found else None)

    # All searches are submitted first, so no thread waits for one that has not started.
    searches = [pool.submit(count, run[0], None) for run in runs]
    futures = []
    for search, run in zip(searches, runs, strict=True):
        futures += [search, *(pool.submit(follow, search, job) for job in run[1:])]
    return futures
