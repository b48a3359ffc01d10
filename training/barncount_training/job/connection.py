"""The job's calls to the training service, each of which outlasts a restart of it."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from barncount.client.connection import Connection
from barncount.client.streams import Patience, pieces_of_file
from barncount.common.errors import ServiceError
from barncount.v1 import jobs_pb2 as pb
from barncount.v1.jobs_pb2_grpc import JobServiceStub
from barncount.v1.models_pb2 import Comparison

Answer = TypeVar("Answer")
_PATIENCE_SECONDS, _TIMEOUT_SECONDS, _FILE_SECONDS = 900, 300, 3600


class JobConnection:
    def __init__(self, address: str | None = None, key: str | None = None) -> None:
        self._connection = Connection(address, key, None, None, _TIMEOUT_SECONDS)
        self._stub = JobServiceStub(self._connection.channel)
        self.is_finishing = False

    def job(self) -> pb.GetJobResponse:
        return self._patiently(lambda: self._connection.call(self._stub.GetJob, pb.GetJobRequest()))

    def get(self, kind: pb.JobFile.ValueType, path: Path, model: int = 0) -> Path:
        def fetch() -> None:
            request, metadata = pb.GetFileRequest(file=kind, model=model), self._connection.metadata
            with path.open("wb") as file:
                for piece in self._stub.GetFile(request, timeout=_FILE_SECONDS, metadata=metadata):
                    file.write(piece.chunk)

        path.parent.mkdir(parents=True, exist_ok=True)
        self._patiently(fetch)
        return path

    def put(self, kind: pb.JobFile.ValueType, path: Path) -> None:
        def send() -> None:
            with path.open("rb") as file:
                pieces = (
                    pb.PutFileRequest(file=kind, chunk=piece) for piece in pieces_of_file(file)
                )
                self._stub.PutFile(
                    pieces, timeout=_FILE_SECONDS, metadata=self._connection.metadata
                )

        self._patiently(send)

    def report(self, progress: float, message: str, parent: int) -> None:
        """Ends the process where the run is cancelled, or is no longer this attempt's."""
        request = pb.ReportProgressRequest(progress=progress, message=message, parent=parent)
        try:
            self._patiently(lambda: self._connection.call(self._stub.ReportProgress, request))
        except ServiceError as error:
            if not self.is_finishing:
                print(f"barncount: the training job ends: {error}", file=sys.stderr, flush=True)
                os._exit(1)

    def finish(self, comparisons: Iterable[Comparison], serving: Mapping[str, int]) -> None:
        self._finish(pb.FinishJobRequest(comparisons=comparisons, serving=serving))

    def fail(self, reason: str) -> None:
        self._finish(pb.FinishJobRequest(failure=reason.encode(errors="replace").decode()))

    def _finish(self, request: pb.FinishJobRequest) -> None:
        self.is_finishing = True
        self._patiently(lambda: self._connection.call(self._stub.FinishJob, request))

    def _patiently(self, call: Callable[[], Answer]) -> Answer:
        patience = Patience(_PATIENCE_SECONDS)
        while True:
            try:
                with self._connection.translated():
                    return call()
            except ServiceError as error:
                patience.bear(error)
