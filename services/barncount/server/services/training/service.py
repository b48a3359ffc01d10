"""TrainingService."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict
from sqlalchemy import Connection

from barncount.client.wire import SPECIES, SPECIES_NAMES, micros, span_of, task_state, timestamp
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.domain.species import Species
from barncount.domain.times import FOREVER
from barncount.inference.reference import NAME, STARTER_NAMES
from barncount.server.registry.registry import ModelRegistry
from barncount.server.rpc.paging import Name, Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.rpc.streaming import first_of, off_the_loop, spooled, until_over
from barncount.server.services.training.cameras import Camera, cameras_in, one_camera
from barncount.server.services.training.correcting import Correcting
from barncount.server.services.training.corrections import Corrections, revision_of
from barncount.server.services.training.datasets import Datasets, dataset_of, find_dataset
from barncount.server.services.training.doubts import frames_to_label
from barncount.server.services.training.own_frames import OwnFrames, teacher_of
from barncount.server.store.audit import note
from barncount.server.store.database import Database
from barncount.server.store.lookup import FarmRow, find_camera, find_farm
from barncount.server.store.models import versions_by_id
from barncount.server.store.runs import RUNS, release, spec_by_request
from barncount.server.store.tasks import Task
from barncount.v1 import training_pb2 as pb

_DEFAULT_MINUTES, _DEFAULT_FRAMES, _MAX_FRAMES, _MAX_SPEC_BYTES = 10, 20, 200, 10_000


class TrainingService:
    descriptor = pb.DESCRIPTOR.services_by_name["TrainingService"]

    def __init__(
        self,
        datasets: Datasets,
        registry: ModelRegistry,
        max_minutes: float,
        on_change: Callable[[], None],
    ) -> None:
        self._database: Database = datasets.database
        self._datasets, self._registry = datasets, registry
        self._max_minutes, self._on_change = max_minutes, on_change
        self._corrections = Corrections(datasets.database, datasets.objects)
        self._correcting = Correcting(self._corrections, registry)

    @needs("read")
    async def export_frames(
        self, request: pb.ExportFramesRequest, grant: Grant
    ) -> AsyncIterator[pb.ExportFramesResponse]:
        camera, limit = grant.child(request.camera, "camera"), request.limit or _DEFAULT_FRAMES
        if not 0 < limit <= _MAX_FRAMES:
            raise ServiceError("INVALID_ARGUMENT", f"the limit must be from 1 to {_MAX_FRAMES}")

        def camera_id() -> int:
            with self._database.read() as connection:
                return find_camera(connection, *camera).id

        stores = self._database, self._datasets.objects
        found = frames_to_label(
            *stores, await asyncio.to_thread(camera_id), span_of(request), limit
        )
        async for frame in off_the_loop(found):
            yield frame

    @needs("read")
    def get_correction(
        self, request: pb.GetCorrectionRequest, grant: Grant
    ) -> pb.GetCorrectionResponse:
        camera, moment = self._camera(request.camera, grant), micros(request.capture_time)
        if not request.HasField("capture_time"):
            moment = self._correcting.next_frame(camera, list(map(micros, request.skipped)))
        return self._correcting.open(camera, moment)

    @needs("keep")
    def save_correction(
        self, request: pb.SaveCorrectionRequest, grant: Grant
    ) -> pb.SaveCorrectionResponse:
        asked = request.correction
        camera, moment = self._camera(asked.camera, grant), micros(asked.capture_time)
        marks = [(mark.x1, mark.y1, mark.x2, mark.y2) for mark in asked.marks]
        image = self._correcting.image(camera, moment)
        self._corrections.save(grant, camera, moment, image, marks, asked.revision)
        return pb.SaveCorrectionResponse(revision=revision_of(marks))

    @needs("keep")
    def delete_correction(
        self, request: pb.DeleteCorrectionRequest, grant: Grant
    ) -> pb.DeleteCorrectionResponse:
        camera = self._camera(request.camera, grant)
        self._corrections.delete(grant, camera, micros(request.capture_time))
        return pb.DeleteCorrectionResponse()

    @needs("read")
    def list_corrections(
        self, request: pb.ListCorrectionsRequest, grant: Grant
    ) -> pb.ListCorrectionsResponse:
        with self._database.read() as connection:
            cameras = cameras_in(connection, grant, request.scope)
        return pb.ListCorrectionsResponse(cameras=map(self._correcting.state, cameras))

    @needs("manage")
    async def upload_dataset(
        self, requests: AsyncIterator[pb.UploadDatasetRequest], grant: Grant
    ) -> AsyncIterator[pb.UploadDatasetResponse]:
        first = await first_of(requests)
        farm, name = grant.child(first.dataset.name, "dataset")
        dataset = await asyncio.to_thread(self._datasets.admit, farm, name, first.dataset)
        async with spooled(first, requests, self._datasets.max_bytes) as archive:
            stored = await asyncio.to_thread(
                self._datasets.store, grant, farm, name, dataset, archive
            )
        yield pb.UploadDatasetResponse(dataset=stored)

    @needs("read")
    def list_datasets(
        self, request: pb.ListDatasetsRequest, grant: Grant
    ) -> pb.ListDatasetsResponse:
        page = Page(request, Name, "")
        found = self._datasets.after(grant.farm(request.farm), page.after, page.limit)
        datasets, token = page.cut(found, lambda dataset: dataset.name.rpartition("/")[2])
        return pb.ListDatasetsResponse(datasets=datasets, next_page_token=token)

    @needs("manage")
    def delete_dataset(
        self, request: pb.DeleteDatasetRequest, grant: Grant
    ) -> pb.DeleteDatasetResponse:
        self._datasets.delete(grant, *grant.child(request.name, "dataset"))
        return pb.DeleteDatasetResponse()

    @needs("manage")
    def start_run(self, request: pb.StartRunRequest, grant: Grant) -> pb.StartRunResponse:
        spec = request.spec
        spec.minutes = spec.minutes or _DEFAULT_MINUTES
        if spec.scope:
            farm_name, dataset_name = grant.scope(spec.scope, "pen", "camera")[0], ""
        else:
            farm_name, dataset_name = grant.child(spec.dataset, "dataset")
        self._check(spec)
        self._set_cameras(spec, farm_name, request.request_id, grant)
        with self._database.write() as connection:
            farm = find_farm(connection, farm_name)
            asked = farm, request.request_id, MessageToDict(spec)
            if not (run := RUNS.repeated(connection, *asked)):
                key, dataset = "", pb.Dataset(species=spec.species)
                if dataset_name:
                    key, dataset = find_dataset(connection, farm, dataset_name)
                parent = self._parent(connection, farm, spec, SPECIES_NAMES[dataset.species])
                fresh: dict[str, Any] = {"progress": 0, "leased_until": 0, "promoted_to": []}
                run = RUNS.create(connection, *asked, dataset_key=key, parent_id=parent, **fresh)
                note(connection, grant, farm.id, f"Started training run {run.id}")
            message = _message(connection, run)
        self._on_change()
        return pb.StartRunResponse(run=message)

    @needs("read")
    def get_run(self, request: pb.GetRunRequest, grant: Grant) -> pb.GetRunResponse:
        return pb.GetRunResponse(run=self._read(request.name, grant))

    @needs("read")
    def list_runs(self, request: pb.ListRunsRequest, grant: Grant) -> pb.ListRunsResponse:
        name, page = grant.farm(request.farm), Page(request, Number, FOREVER)
        with self._database.read() as connection:
            found = RUNS.before(connection, find_farm(connection, name), page.after, page.limit)
            runs, token = page.cut(found, lambda run: run.id)
            messages = [_message(connection, run) for run in runs]
        return pb.ListRunsResponse(runs=messages, next_page_token=token)

    @needs("read")
    async def watch_run(
        self, request: pb.WatchRunRequest, grant: Grant
    ) -> AsyncIterator[pb.WatchRunResponse]:
        async for run in until_over(lambda: self._read(request.name, grant)):
            yield pb.WatchRunResponse(run=run)

    @needs("manage")
    def cancel_run(self, request: pb.CancelRunRequest, grant: Grant) -> pb.CancelRunResponse:
        with self._database.write() as connection:
            run = RUNS.find(connection, *grant.numbered(request.name, "run"), for_update=True)
            if RUNS.may_cancel(run):
                release(connection, run, "cancelled", "")
                note(connection, grant, run.farm_id, f"Cancelled training run {run.id}")
        self._on_change()
        return pb.CancelRunResponse(run=self._read(request.name, grant))

    @needs("manage")
    def resume_run(self, request: pb.ResumeRunRequest, grant: Grant) -> pb.ResumeRunResponse:
        with self._database.write() as connection:
            run = RUNS.find(connection, *grant.numbered(request.name, "run"), for_update=True)
            if RUNS.may_resume(connection, run):
                dataset_of(connection, run)
                release(connection, run, "queued", "")
                note(connection, grant, run.farm_id, f"Resumed training run {run.id}")
        self._on_change()
        return pb.ResumeRunResponse(run=self._read(request.name, grant))

    def _camera(self, resource: str, grant: Grant) -> Camera:
        with self._database.read() as connection:
            return one_camera(connection, grant, resource)

    def _set_cameras(self, spec: pb.RunSpec, farm: str, request_id: str, grant: Grant) -> None:
        """A request that is repeated keeps its cameras, whatever has become of their frames."""
        spec.ClearField("cameras")
        spec.ClearField("species")
        if not spec.scope:
            return
        with self._database.read() as connection:
            cameras = cameras_in(connection, grant, spec.scope)
            earlier = spec_by_request(connection, find_farm(connection, farm).id, request_id)
        if earlier:
            first = ParseDict(earlier, pb.RunSpec())
            spec.MergeFrom(pb.RunSpec(cameras=first.cameras, species=first.species))
            return
        ready = OwnFrames(self._correcting).ready(cameras, spec.scope, spec.corrections)
        spec.cameras.extend(camera.resource for camera in ready)
        spec.species = SPECIES[ready[0].species]
        teacher_of(spec, self._registry)

    def _check(self, spec: pb.RunSpec) -> None:
        if spec.dataset and (spec.scope or spec.corrections):
            problem = "a dataset has its own labels; for corrections, name a farm, pen or camera"
        elif spec.scope and spec.architecture:
            problem = "a few frames can fine-tune a model, but are too few for a new network"
        elif not NAME.fullmatch(spec.model_name):
            problem = "a model's name has up to 63 of a-z, 0-9, '-' and '_'"
        elif spec.model_name in STARTER_NAMES:
            problem = f"the name '{spec.model_name}' is a starter model's; choose another"
        elif not 0 < spec.minutes <= self._max_minutes:
            problem = f"the minutes must be above 0, and {self._max_minutes:g} at most"
        elif spec.ByteSize() > _MAX_SPEC_BYTES:
            problem = f"a run's settings are up to {_MAX_SPEC_BYTES:,} bytes"
        else:
            return
        raise ServiceError("INVALID_ARGUMENT", problem)

    def _parent(
        self, connection: Connection, farm: FarmRow, spec: pb.RunSpec, species: Species
    ) -> int | None:
        """Unless it is named, it depends on the dataset's cameras, and the job chooses it."""
        if not spec.parent:
            return None
        parent = self._registry.find(connection, farm.id, spec.parent)
        if parent.record.species != species:
            raise ServiceError("INVALID_ARGUMENT", f"{parent.record.label} counts no {species}s")
        return parent.id

    def _read(self, name: str, grant: Grant) -> pb.Run:
        with self._database.read() as connection:
            return _message(connection, RUNS.find(connection, *grant.numbered(name, "run")))


def _message(connection: Connection, run: Task) -> pb.Run:
    message = pb.Run(
        name=RUNS.name(run),
        spec=ParseDict(run.spec, pb.RunSpec()),
        state=task_state(run.state),
        message=run.message,
        progress=run.progress,
        promoted_to=run.promoted_to,
        create_time=timestamp(run.created_at),
    )
    if run.state == "succeeded":
        version = versions_by_id(connection, [run.model_id])[run.model_id]
        message.model = version.record.label
        ParseDict(version.verdict, message.verdict)
    return message
