"""Run models on Triton's replicas, which are sent each model's files and need no repository."""

import itertools
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from google.protobuf import json_format, text_format
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException

from barncount.common.errors import ModelError, OutageError
from barncount.inference import cells
from barncount.inference.repository import CONFIG
from barncount.vision.arrays import Floats, Pixels

Files: TypeAlias = Callable[[], Mapping[str, bytes]]
"""Fetches a model's configuration and graphs, by their paths."""

_TIMEOUT_SECONDS, _RESOLVE_SECONDS = 20, 5
_CHANNEL = {
    "grpc.max_receive_message_length": -1,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.enable_http_proxy": 0,
}
_NOT_LOADED = ("StatusCode.NOT_FOUND", "StatusCode.UNAVAILABLE")
_MODEL_FAULTS = ("StatusCode.INTERNAL", "StatusCode.INVALID_ARGUMENT")


class Replica:
    def __init__(self, address: str, on_gpu: bool) -> None:
        self.address, self._on_gpu = address, on_gpu
        self._client = triton.InferenceServerClient(address, channel_args=[*_CHANNEL.items()])
        self._loading = threading.Lock()

    def infer(self, model: str, files: Files, batch: Pixels, seconds: float) -> Floats:
        """Calls from several threads are batched by the server."""
        pixels = triton.InferInput(cells.INPUT, batch.shape, "UINT8").set_data_from_numpy(batch)
        with _translated():
            try:
                reply = self._client.infer(model, [pixels], client_timeout=seconds)
            except InferenceServerException as error:
                if error.status() not in _NOT_LOADED:
                    raise
                self.load(model, files)  # A replica that has just started holds no models.
                reply = self._client.infer(model, [pixels], client_timeout=seconds)
        output: Floats = reply.as_numpy(cells.OUTPUT)
        return output

    def loaded(self) -> set[str]:
        with _translated():  # The repository's index leaves out models that were sent as files.
            statistics = self._client.get_inference_statistics(client_timeout=_TIMEOUT_SECONDS)
        return {model.name for model in statistics.model_stats}

    def load(self, model: str, files: Files) -> None:
        with self._loading, _translated():
            if model in self.loaded():
                return
            content = dict(files())
            self._client.load_model(
                model,
                config=_config(model, content.pop(CONFIG), self._on_gpu),
                files={f"file:{path}": graph for path, graph in content.items()},
                client_timeout=6 * _TIMEOUT_SECONDS,
            )

    def unload(self, model: str) -> None:
        with _translated():
            self._client.unload_model(model, client_timeout=_TIMEOUT_SECONDS)


class Triton:
    """Every address of each HOST:PORT is a replica, as behind a headless Service."""

    def __init__(self, addresses: list[str], on_gpu: bool = False) -> None:
        self._addresses, self._on_gpu, self._turns = addresses, on_gpu, itertools.count()
        self._replicas: dict[str, Replica] = {}
        self._resolved = -float("inf")

    def replicas(self) -> list[Replica]:
        found = sorted({each for address in self._addresses for each in _resolve(address)})
        self._replicas = {
            each: self._replicas.get(each) or Replica(each, self._on_gpu) for each in found
        }
        self._resolved = time.monotonic()
        return list(self._replicas.values())

    def infer(self, model: str, files: Files, batch: Pixels, seconds: float) -> Floats:
        """On the replicas in turn, passing over those that are down or that fail."""
        is_stale = time.monotonic() - self._resolved > _RESOLVE_SECONDS
        replicas = self.replicas() if is_stale else list(self._replicas.values())
        first = next(self._turns) % len(replicas)
        faults: list[Exception] = []
        for replica in replicas[first:] + replicas[:first]:
            try:
                return replica.infer(model, files, batch, seconds)
            except (OutageError, ModelError) as error:
                faults.append(error)
        # One replica may be out of memory, so the model is blamed only if all of them blame it.
        raise max(faults, key=lambda fault: isinstance(fault, OutageError))


def _resolve(address: str) -> list[str]:
    host, _, port = address.rpartition(":")
    try:
        found = {info[4][0] for info in socket.getaddrinfo(host.strip("[]"), None)}
    except OSError as error:
        raise OutageError("Triton is unavailable") from error
    # A host with both kinds of address is one replica, not two.
    version_4 = [f"{each}:{port}" for each in found if ":" not in str(each)]
    return version_4 or [f"[{each}]:{port}" for each in found]


def _config(model: str, text: bytes, on_gpu: bool) -> str:
    try:
        config = text_format.Parse(text, triton.model_config_pb2.ModelConfig())
    except (text_format.ParseError, UnicodeError) as error:
        raise ModelError(f"its {CONFIG} is damaged: {error}") from error
    settings = json_format.MessageToDict(config, preserving_proto_field_name=True)
    if on_gpu:  # Left to itself, a Triton that finds no GPU runs the model on its CPU.
        settings.setdefault("instance_group", [{"kind": "KIND_GPU"}])
    return json.dumps(settings | {"name": model, "backend": "onnxruntime"})


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except InferenceServerException as error:
        if "KIND_GPU" in (error.message() or ""):
            raise OutageError("Triton has no GPU that it can use") from error
        if error.status() in _MODEL_FAULTS:
            raise ModelError(f"Triton failed on it: {error.message()}") from error
        raise OutageError("Triton is unavailable") from error
