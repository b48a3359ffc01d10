"""JobService: all that a training process can reach, with the key of its one attempt."""

import asyncio
from collections.abc import AsyncIterator, Iterable

from google.protobuf.json_format import ParseDict

from barncount.common.errors import ModelError, ServiceError
from barncount.domain.access import Grant
from barncount.domain.times import SECOND, now
from barncount.server.rpc.routes import needs
from barncount.server.rpc.streaming import first_of, off_the_loop, pieces_of, spooled
from barncount.server.services.training.correcting import Correcting
from barncount.server.services.training.corrections import Corrections
from barncount.server.services.training.datasets import dataset_of
from barncount.server.services.training.own_frames import OwnFrames, teacher_of
from barncount.server.services.training.publishing import MAX_MODEL_BYTES, Publisher, require_held
from barncount.server.store.objects import Objects
from barncount.server.store.runs import JOB_LEASES, RUNS, folder_of, release
from barncount.server.store.tasks import Task
from barncount.v1 import jobs_pb2 as pb
from barncount.v1.training_pb2 import RunSpec

_STORED = {pb.JOB_FILE_CHECKPOINT: "checkpoint", pb.JOB_FILE_MODEL: "candidate"}


class JobService:
    descriptor = pb.DESCRIPTOR.services_by_name["JobService"]

    def __init__(self, publisher: Publisher, objects: Objects, lease: float) -> None:
        corrections = Corrections(publisher.database, objects)
        self._own_frames = OwnFrames(Correcting(corrections, publisher.registry))
        self._publisher, self._database, self._objects = publisher, publisher.database, objects
        self._lease = lease

    @needs("job")
    def get_job(self, request: pb.GetJobRequest, grant: Grant) -> pb.GetJobResponse:
        with self._database.read() as connection:
            run = require_held(connection, grant.task)
            spec = ParseDict(run.spec, RunSpec())
            return pb.GetJobResponse(
                spec=spec,
                teacher=teacher.id
                if (teacher := teacher_of(spec, self._publisher.registry))
                else 0,
                dataset=dataset_of(connection, run),
                parent=run.parent_id,
                serving=self._publisher.serving(connection, run),
                report_every_seconds=min(2, self._lease / 4),
            )

    @needs("job")
    async def get_file(
        self, request: pb.GetFileRequest, grant: Grant
    ) -> AsyncIterator[pb.GetFileResponse]:
        async for piece in off_the_loop(await asyncio.to_thread(self._pieces, request, grant)):
            yield pb.GetFileResponse(chunk=piece)

    @needs("job")
    async def put_file(
        self, requests: AsyncIterator[pb.PutFileRequest], grant: Grant
    ) -> AsyncIterator[pb.PutFileResponse]:
        first = await first_of(requests)
        if first.file not in _STORED:
            raise ServiceError("INVALID_ARGUMENT", "a job puts only its checkpoint and candidate")
        async with spooled(first, requests, MAX_MODEL_BYTES) as file:
            key = f"{folder_of(await asyncio.to_thread(self._run, grant))}/{_STORED[first.file]}"
            await asyncio.to_thread(self._objects.put_file, key, file)
        yield pb.PutFileResponse()

    @needs("job")
    def report_progress(
        self, request: pb.ReportProgressRequest, grant: Grant
    ) -> pb.ReportProgressResponse:
        with self._database.write() as connection:
            run = require_held(connection, grant.task, for_update=True)
            RUNS.change(
                connection,
                run,
                progress=max(run.progress, min(1, request.progress)),
                message=_storable(request.message),
                leased_until=now() + int(JOB_LEASES * self._lease * SECOND),
                parent_id=run.parent_id or request.parent or None,
            )
        return pb.ReportProgressResponse()

    @needs("job")
    def finish_job(self, request: pb.FinishJobRequest, grant: Grant) -> pb.FinishJobResponse:
        run, failure = self._run(grant), request.failure
        try:
            if not failure:
                candidate = self._objects.get(f"{folder_of(run)}/candidate") or b""
                self._publisher.publish(run, candidate, request.comparisons, dict(request.serving))
                self._objects.delete_folder(folder_of(run))
        except ModelError as error:
            failure = str(error)
        if failure:
            with self._database.write() as connection:
                run = require_held(connection, grant.task, for_update=True)
                release(connection, run, "failed", _storable(failure))
        return pb.FinishJobResponse()

    def _run(self, grant: Grant) -> Task:
        with self._database.read() as connection:
            return require_held(connection, grant.task)

    def _pieces(self, request: pb.GetFileRequest, grant: Grant) -> Iterable[bytes]:
        run = self._run(grant)
        if request.file == pb.JOB_FILE_DATASET:
            key = run.dataset_key
            return self._objects.stream(key) if key else self._own_frames.zipped(run)
        if request.file == pb.JOB_FILE_CHECKPOINT:
            return self._objects.stream(f"{folder_of(run)}/checkpoint")
        with self._database.read() as connection:
            version = self._publisher.registry.find(connection, run.farm_id, f"@{request.model}")
        return pieces_of(self._publisher.registry.zipped(version))


def _storable(text: str) -> str:
    return text[:1000].replace("\0", "")
