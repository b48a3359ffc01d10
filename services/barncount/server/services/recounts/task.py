"""A worker's part: send one chunk's pictures to the counting service, and commit the results."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict
from redis import Redis

from barncount.client.connection import Connection
from barncount.client.results import count_remotely
from barncount.common.errors import OutageError, ServiceError
from barncount.domain.names import farm_name
from barncount.domain.species import Species
from barncount.domain.times import SECOND
from barncount.server.queue import notifications
from barncount.server.store import chunks
from barncount.server.store.chunks import Chunk
from barncount.server.store.database import Database
from barncount.server.store.models import versions_by_id
from barncount.server.store.objects import Objects, require_marked
from barncount.server.store.recounts import RECOUNTS
from barncount.server.store.results import Job, Outcome
from barncount.server.store.schema import chunks as table
from barncount.v1.common_pb2 import CountOptions, Point, Zone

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
        records = [versions[model_id].record for model_id in chunk.model_ids]
        options = ParseDict(chunk.recount.spec.get("options", {}), CountOptions())
        options.ClearField("model")
        options.ClearField("ensemble")
        signature: dict[str, Any] = {
            "model": "+".join(r.label for r in records),
            "options": MessageToDict(options, preserving_proto_field_name=True),
        }
        options.model, *others = (f"@{model_id}" for model_id in chunk.model_ids)
        options.ensemble.extend(others)
        service = Connection(
            self._addresses[records[0].species], chunk.secret, None, None, _TIMEOUT_SECONDS
        )
        pool = ThreadPoolExecutor(self._at_once)
        try:
            count = partial(self._count_frame, service, farm_name(chunk.recount.farm), options)
            futures = [pool.submit(count, job) for job in chunk.jobs]
            while (state := wait(futures, self._lease / 3, FIRST_EXCEPTION)).not_done:
                for future in state.done:
                    future.result()
                self._renew(chunk)
            outcomes = [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            service.close()
        return [outcome and replace(outcome, **signature) for outcome in outcomes]

    def _count_frame(
        self, service: Connection, farm: str, options: CountOptions, job: Job
    ) -> Outcome | None:
        if not job.frame.has_picture:
            return None
        if outcome := job.unseen():
            return outcome
        if (image := self._objects.get(job.frame.key)) is None:
            require_marked(self._objects)
            return None
        zones = [
            Zone(name=zone.name, corners=[Point(x=x, y=y) for x, y in zone.corners])
            for zone in job.zones
        ]
        request: dict[str, Any] = {
            "image": image,
            "zones": zones,
            "scope": farm,
            "options": options,
        }
        try:
            result = count_remotely(service, job.views[0].species, low_priority=True, **request)
        except ServiceError as error:
            if error.code != "INVALID_ARGUMENT":
                raise
            return Outcome("set_aside", str(error))
        marks = result.marks.pack() if result.marks else b""
        return job.outcome(result.count, result.reason, result.zones, marks)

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
