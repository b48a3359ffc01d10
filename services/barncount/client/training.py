"""`Client.training`: frames to label, corrections, datasets and runs."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

from barncount.client.connection import Connection, stamp
from barncount.client.streams import follow, pieces_of_file
from barncount.client.wire import SPECIES
from barncount.common.archive import pack
from barncount.domain.names import kind_of
from barncount.domain.species import Species
from barncount.v1 import training_pb2 as pb
from barncount.v1.training_pb2_grpc import TrainingServiceStub

_FILES_SECONDS = 6 * 3600


class Training:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, TrainingServiceStub(connection.channel)
        self._call = connection.call

    def export_frames(
        self,
        camera: str,
        start: datetime | None = None,
        end: datetime | None = None,
        limit: int = 20,
    ) -> Iterator[pb.ExportFramesResponse]:
        request = pb.ExportFramesRequest(
            camera=camera, start_time=stamp(start), end_time=stamp(end), limit=limit
        )
        with self._connection.translated():
            yield from self._stub.ExportFrames(request, _FILES_SECONDS, self._connection.metadata)

    def correction(
        self, camera: str, time: datetime | None = None, skipped: Sequence[datetime] = ()
    ) -> pb.GetCorrectionResponse:
        """Without a time, the frame that is most worth correcting next."""
        request = pb.GetCorrectionRequest(
            camera=camera, capture_time=stamp(time), skipped=filter(None, map(stamp, skipped))
        )
        return self._call(self._stub.GetCorrection, request)

    def save_correction(
        self, camera: str, time: datetime, boxes: Iterable[Sequence[float]], revision: str = ""
    ) -> str:
        """Boxes are x1, y1, x2, y2 in fractions of the picture. Returns the new revision."""
        marks = [pb.Mark(x1=x1, y1=y1, x2=x2, y2=y2) for x1, y1, x2, y2 in boxes]
        saved = pb.Correction(
            camera=camera, capture_time=stamp(time), marks=marks, revision=revision
        )
        request = pb.SaveCorrectionRequest(correction=saved)
        return self._call(self._stub.SaveCorrection, request).revision

    def delete_correction(self, camera: str, time: datetime) -> None:
        request = pb.DeleteCorrectionRequest(camera=camera, capture_time=stamp(time))
        self._call(self._stub.DeleteCorrection, request)

    def corrections(self, scope: str) -> list[pb.CameraCorrections]:
        """`scope` is a farm, a pen or a camera."""
        request = pb.ListCorrectionsRequest(scope=scope)
        return list(self._call(self._stub.ListCorrections, request).cameras)

    def upload_dataset(
        self,
        name: str,
        path: str | Path,
        species: Species,
        *,
        classes: Sequence[str] = (),
        label_format: str = "",
        skip_rejected: bool = False,
    ) -> pb.Dataset:
        """`path` is a zip, or a folder to make one of."""
        dataset = pb.Dataset(
            name=name,
            species=SPECIES[species],
            classes=classes,
            label_format=label_format,
            skip_rejected=skip_rejected,
        )
        with tempfile.TemporaryDirectory(prefix="barncount-") as scratch:
            archive = Path(path)
            if archive.is_dir():
                pack(Path(path), archive := Path(scratch, "dataset.zip"))
            with archive.open("rb") as file, self._connection.translated():
                pieces = (pb.UploadDatasetRequest(chunk=piece) for piece in pieces_of_file(file))
                requests = chain([pb.UploadDatasetRequest(dataset=dataset)], pieces)
                return self._stub.UploadDataset(
                    requests, _FILES_SECONDS, self._connection.metadata
                ).dataset

    def datasets(self, farm: str) -> Iterator[pb.Dataset]:
        for page in self._connection.pages(
            self._stub.ListDatasets, pb.ListDatasetsRequest(farm=farm)
        ):
            yield from page.datasets

    def delete_dataset(self, name: str) -> None:
        self._call(self._stub.DeleteDataset, pb.DeleteDatasetRequest(name=name))

    def start_run(
        self,
        dataset: str,
        model_name: str,
        *,
        parent: str = "",
        architecture: str = "",
        minutes: float = 10,
        settings: Sequence[str] = (),
        promote: bool = True,
        corrections: bool = False,
        request_id: str = "",
    ) -> pb.Run:
        """In place of a dataset, name a farm, a pen or a camera to learn from its stored frames.

        The thorough model labels those. With `corrections`, it learns from the corrected ones.
        """
        is_dataset = kind_of(dataset) == "dataset"
        spec = pb.RunSpec(
            dataset=dataset if is_dataset else "",
            scope="" if is_dataset else dataset,
            corrections=corrections,
            model_name=model_name,
            parent=parent,
            architecture=architecture,
            minutes=minutes,
            settings=settings,
            keep_unpromoted=not promote,
        )
        request = pb.StartRunRequest(spec=spec, request_id=request_id or uuid.uuid4().hex)
        return self._call(self._stub.StartRun, request).run

    def run(self, name: str) -> pb.Run:
        return self._call(self._stub.GetRun, pb.GetRunRequest(name=name)).run

    def runs(self, farm: str) -> Iterator[pb.Run]:
        for page in self._connection.pages(self._stub.ListRuns, pb.ListRunsRequest(farm=farm)):
            yield from page.runs

    def watch_run(self, name: str, *, patience: float = 600) -> Iterator[pb.Run]:
        """Its states, the last of which is its end."""
        request = pb.WatchRunRequest(name=name)
        return (
            each.run for each in follow(self._connection, self._stub.WatchRun, request, patience)
        )

    def cancel_run(self, name: str) -> pb.Run:
        return self._call(self._stub.CancelRun, pb.CancelRunRequest(name=name)).run

    def resume_run(self, name: str) -> pb.Run:
        return self._call(self._stub.ResumeRun, pb.ResumeRunRequest(name=name)).run
