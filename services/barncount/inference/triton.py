"""Run a model's graph on a Triton server."""

from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException

from barncount.errors import ModelError, OutageError
from barncount.inference import cells
from barncount.inference.record import Record
from barncount.vision.arrays import Floats, Pixels

_TIMEOUT_SECONDS = 20
_CHANNEL = {
    "grpc.max_receive_message_length": -1,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.lb_policy_name": "round_robin",
    "grpc.enable_http_proxy": 0,
}
_NOT_LOADED = ("StatusCode.NOT_FOUND", "StatusCode.UNAVAILABLE")
_MODEL_FAULTS = ("StatusCode.INTERNAL", "StatusCode.INVALID_ARGUMENT")


class TritonEngine:
    """An `Engine`. Calls from several threads are batched by the server."""

    def __init__(self, address: str, record: Record) -> None:
        self._client = triton.InferenceServerClient(address, channel_args=[*_CHANNEL.items()])
        self._model = f"{record.name}-v{record.version}"

    def __call__(self, batch: Pixels) -> Floats:
        pixels = triton.InferInput(cells.INPUT, batch.shape, "UINT8").set_data_from_numpy(batch)
        try:
            try:
                return self._infer(pixels)
            except InferenceServerException as error:
                if error.status() not in _NOT_LOADED:
                    raise
            self._load()  # A Triton that has restarted holds no models.
            return self._infer(pixels)
        except InferenceServerException as error:
            if error.status() in _MODEL_FAULTS:
                raise ModelError(f"Triton failed on it: {error.message()}") from error
            raise OutageError("Triton is unavailable") from error

    def _infer(self, pixels: triton.InferInput) -> Floats:
        reply = self._client.infer(self._model, [pixels], client_timeout=_TIMEOUT_SECONDS)
        output: Floats = reply.as_numpy(cells.OUTPUT)
        return output

    def _load(self) -> None:
        try:
            self._client.load_model(self._model, client_timeout=6 * _TIMEOUT_SECONDS)
        except InferenceServerException as error:
            raise OutageError(f"Triton is unavailable, or can't load {self._model}") from error
