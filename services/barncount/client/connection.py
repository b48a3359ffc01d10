"""A channel with its key, deadlines and retries."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar, cast

import grpc
from google.protobuf.timestamp_pb2 import Timestamp

from barncount.client.wire import MAX_MESSAGE_BYTES, is_loopback, timestamp
from barncount.common.errors import Code, ServiceError, SettingsError
from barncount.domain.times import from_datetime

Request = TypeVar("Request")
Response = TypeVar("Response")

_RETRY = {
    "maxAttempts": 5,
    "initialBackoff": "0.5s",
    "maxBackoff": "3s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
# These would act twice, but for the stream of frames, which resumes by itself.
_NOT_RETRIED = [
    {"service": "barncount.v1.KeyService", "method": "CreateKey"},
    {"service": "barncount.v1.SessionService", "method": "AcceptInvitation"},
    {"service": "barncount.v1.SessionService", "method": "ChangePassword"},
    {"service": "barncount.v1.SessionService", "method": "FinishProviderSignIn"},
    {"service": "barncount.v1.AlertService", "method": "CreateWebhook"},
    {"service": "barncount.v1.ModelService", "method": "RollBackModel"},
    {"service": "barncount.v1.IngestionService", "method": "StreamFrames"},
]
_OPTIONS = {
    "grpc.service_config": json.dumps(
        {
            "loadBalancingConfig": [{"round_robin": {}}],
            "methodConfig": [{"name": [{}], "retryPolicy": _RETRY}, {"name": _NOT_RETRIED}],
        }
    ),
    "grpc.service_config_disable_resolution": 1,
    "grpc.per_rpc_retry_buffer_size": MAX_MESSAGE_BYTES,
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.keepalive_time_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
}


class Connection:
    def __init__(
        self,
        address: str | None,
        api_key: str | None,
        ca_file: str | Path | None,
        plaintext: bool | None,
        timeout: float,
    ) -> None:
        self.address, self.timeout = address or _variable("BARNCOUNT_ADDRESS"), timeout
        key = (api_key or _variable("BARNCOUNT_API_KEY")).strip()
        if not (key.isascii() and key.isprintable()):
            raise SettingsError("the API key has a character that no key has")
        self.metadata = (("authorization", f"Bearer {key}"),)
        ca_file = ca_file or os.environ.get("BARNCOUNT_CA_FILE")
        local = is_loopback(self.address.rpartition(":")[0])
        if plaintext is None:
            asked = os.environ.get("BARNCOUNT_PLAINTEXT", "").lower() in ("1", "true")
            plaintext = not ca_file and (asked or local)
        options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not local))]
        if plaintext:
            self.channel = grpc.insecure_channel(self.address, options)
        else:
            trust = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
            self.channel = grpc.secure_channel(self.address, trust, options)

    def call(
        self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request
    ) -> Response:
        with self.translated():
            return method(request, timeout=self.timeout, metadata=self.metadata)

    def pages(
        self, method: "grpc.UnaryUnaryMultiCallable[Request, Response]", request: Request
    ) -> Iterator[Response]:
        while True:
            page = self.call(method, request)
            yield page
            cast(Any, request).page_token = token = cast(Any, page).next_page_token
            if not token:
                return

    def close(self) -> None:
        self.channel.close()

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            message = error.details() or error.code().name
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                message = f"{self.address}: {message}"
            raise ServiceError(cast(Code, error.code().name), message) from None


def stamp(moment: datetime | None) -> Timestamp | None:
    if moment is not None and moment.utcoffset() is None:
        raise ServiceError("INVALID_ARGUMENT", f"{moment} needs a time zone, such as tzinfo=UTC")
    return timestamp(None if moment is None else from_datetime(moment))


def _variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise SettingsError(
        f"set {name}. After `barncount up --data DIR`, run: set -a; . DIR/client.env; set +a"
    )
