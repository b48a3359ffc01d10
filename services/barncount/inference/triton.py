"""Run models on Triton's replicas, which are sent each model's files and need no repository."""

import itertools
import json
import socket
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeAlias

from google.protobuf import json_format, text_format
from numpy.typing import NDArray
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from barncount.common.errors import ModelError, OutageError
from barncount.common.turns import give_way
from barncount.inference import cells
from barncount.inference.repository import CONFIG
from barncount.vision.arrays import Floats

Files: TypeAlias = Callable[[], Mapping[str, bytes]]
"""Fetches a model's configuration and graphs, by their paths."""
Inputs: TypeAlias = Mapping[str, NDArray[Any]]

_TIMEOUT_SECONDS, _RESOLVE_SECONDS = 20, 5
_LOAD_SECONDS = 600  # TensorRT takes minutes.
_CHANNEL = {
    "grpc.max_receive_message_length": -1,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.enable_http_proxy": 0,
}
_NOT_LOADED = ("StatusCode.NOT_FOUND", "StatusCode.UNAVAILABLE")
_MODEL_FAULTS = ("StatusCode.INTERNAL", "StatusCode.INVALID_ARGUMENT")


class Session(NamedTuple):
    """One graph as Triton holds it, with working memory of its own."""

    name: str
    files: Files
    gives_way: bool = False
    """Whether a thread goes on with other jobs while it waits, so that they share a batch."""
    is_spread: bool = True
    """Whether the replicas take turns. If not, only one needs to hold it."""


class Replica:
    def __init__(self, address: str, on_gpu: bool) -> None:
        self.address, self._on_gpu = address, on_gpu
        self._client = triton.InferenceServerClient(address, channel_args=[*_CHANNEL.items()])
        self._loading = threading.Lock()

    def infer(self, session: Session, inputs: Inputs, seconds: float) -> Floats:
        """Calls that are under way together are batched by the server."""
        tensors = [
            triton.InferInput(name, a.shape, np_to_triton_dtype(a.dtype)).set_data_from_numpy(a)
            for name, a in inputs.items()
        ]
        with _translated():
            try:
                reply = self._ask(session, tensors, seconds)
            except InferenceServerException as error:
                if error.status() not in _NOT_LOADED:
                    raise
                self.load(session.name, session.files)  # It is new here, or it was idle.
                reply = self._ask(session, tensors, seconds)
        output: Floats = reply.as_numpy(cells.OUTPUT)
        return output

    def loaded(self) -> dict[str, int]:
        """Each model's time of last use, by the replica's clock."""
        with _translated():  # The repository's index leaves out models that were sent as files.
            statistics = self._client.get_inference_statistics(client_timeout=_TIMEOUT_SECONDS)
        return {model.name: model.last_inference for model in statistics.model_stats}

    def is_loading(self) -> bool:
        return self._loading.locked()

    def load(self, model: str, files: Files) -> None:
        with self._loading, _translated():
            if model in self.loaded():
                return
            content = dict(files())
            self._client.load_model(
                model,
                config=_config(model, content.pop(CONFIG), self._on_gpu),
                files={f"file:{path}": graph for path, graph in content.items()},
                client_timeout=_LOAD_SECONDS,
            )

    def unload(self, model: str) -> None:
        with _translated():
            self._client.unload_model(model, client_timeout=_TIMEOUT_SECONDS)

    def _ask(self, session: Session, tensors: list[Any], seconds: float) -> Any:
        if not session.gives_way:
            return self._client.infer(session.name, tensors, client_timeout=seconds)
        replies: SimpleQueue[Any] = SimpleQueue()
        self._client.async_infer(
            session.name,
            tensors,
            lambda result, error: replies.put(error or result),
            client_timeout=seconds,
        )
        give_way()
        if isinstance(reply := replies.get(), Exception):
            raise reply
        return reply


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

    def infer(self, session: Session, inputs: Inputs, seconds: float) -> Floats:
        """It passes over the replicas that are down, loading or failing."""
        is_stale = time.monotonic() - self._resolved > _RESOLVE_SECONDS
        replicas = self.replicas() if is_stale else list(self._replicas.values())
        turn = next(self._turns) if session.is_spread else zlib.crc32(session.name.encode())
        first = turn % len(replicas)
        faults: list[Exception] = []
        for replica in sorted(replicas[first:] + replicas[:first], key=Replica.is_loading):
            try:
                return replica.infer(session, inputs, seconds)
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
    """Of a setting that is given twice, the last holds."""
    try:
        config = text_format.Merge(text, triton.model_config_pb2.ModelConfig())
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
