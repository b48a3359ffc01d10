"""`Client.models`: versions, and which of them serves where."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from barncount.client.connection import Connection
from barncount.common.archive import ZipLimits, unpack
from barncount.common.errors import ModelError
from barncount.v1 import models_pb2 as pb
from barncount.v1.models_pb2_grpc import ModelServiceStub

_FILE_SECONDS = 3600


class Models:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, ModelServiceStub(connection.channel)

    def of(self, farm: str) -> Iterator[pb.Model]:
        for page in self._connection.pages(self._stub.ListModels, pb.ListModelsRequest(farm=farm)):
            yield from page.models

    def promote(self, target: str, model: str) -> str:
        """`target` is a farm, a camera or "default". Returns NAME:VERSION."""
        request = pb.PromoteModelRequest(target=target, model=model)
        return self._connection.call(self._stub.PromoteModel, request).model

    def roll_back(self, target: str) -> dict[str, str]:
        """Returns the model that now serves each target that changed."""
        request = pb.RollBackModelRequest(target=target)
        return dict(self._connection.call(self._stub.RollBackModel, request).serving)

    def download(self, farm: str, model: str, repository: Path) -> Path:
        """Returns the version's folder, which appears whole or not at all."""
        request = pb.DownloadModelRequest(farm=farm, model=model)
        repository.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=repository, prefix=".") as scratch:
            archive, unpacked = Path(scratch, "model.zip"), Path(scratch, "model")
            with archive.open("wb") as file, self._connection.translated():
                for piece in self._stub.DownloadModel(
                    request, _FILE_SECONDS, self._connection.metadata
                ):
                    file.write(piece.chunk)
            unpack(archive, unpacked, ZipLimits())
            folder = next(unpacked.iterdir())
            if (repository / folder.name).exists():
                raise ModelError(f"{repository / folder.name} exists already")
            return folder.rename(repository / folder.name)
