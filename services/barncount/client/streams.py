"""Streams that resume after a break."""

import queue
import random
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import grpc

from barncount.client.connection import Connection, Request, Response
from barncount.common.errors import ServiceError
from barncount.common.limits import CHUNK_BYTES, refuse_large_image
from barncount.v1.aggregation_pb2 import WatchInventoryRequest, WatchInventoryResponse
from barncount.v1.aggregation_pb2_grpc import AggregationServiceStub
from barncount.v1.ingestion_pb2 import Frame, StreamFramesRequest, StreamFramesResponse
from barncount.v1.ingestion_pb2_grpc import IngestionServiceStub

_AHEAD, _AHEAD_BYTES = 32, 64 * 2**20
TEMPORARY = ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED")


class Patience:
    """Waits longer after each temporary fault, and gives up when they last too long."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.renew()

    def renew(self) -> None:
        self._waited, self._wait = 0.0, 0.25

    def bear(self, error: ServiceError) -> None:
        """Wait before the next try, or raise the error if there is to be none."""
        if error.code not in TEMPORARY or self._waited >= self._seconds:
            raise error
        time.sleep(pause := self._wait * random.uniform(0.5, 1))
        self._waited, self._wait = self._waited + pause, min(2 * self._wait, 5)


def pieces_of_file(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK_BYTES), b"")


def follow(
    connection: Connection,
    method: "grpc.UnaryStreamMultiCallable[Request, Response]",
    request: Request,
    seconds: float,
) -> Iterator[Response]:
    """A stream that starts with the present state, until the server ends it."""
    patience = Patience(seconds)
    while True:
        call = method(request, metadata=connection.metadata)
        try:
            with connection.translated():
                for response in call:
                    patience.renew()
                    yield response
            return
        except ServiceError as error:
            patience.bear(error)
        finally:
            call.cancel()


def watch(connection: Connection, farm: str, seconds: float) -> Iterator[WatchInventoryResponse]:
    method, patience = AggregationServiceStub(connection.channel).WatchInventory, Patience(seconds)
    known: set[str] = set()
    while True:
        call = method(WatchInventoryRequest(farm=farm), metadata=connection.metadata)
        try:
            with connection.translated():
                for index, update in enumerate(call):
                    names = {pen.pen for pen in update.pens}
                    if not index:  # Pens that were removed during the break.
                        update.removed_pens.extend(sorted(known - names))
                    known = (known | names) - set(update.removed_pens)
                    patience.renew()
                    yield update
        except ServiceError as error:
            patience.bear(error)
        finally:
            call.cancel()


def send(
    connection: Connection, frames: Iterable[Frame], seconds: float
) -> Iterator[StreamFramesResponse]:
    upload, patience = _Upload(connection, deque()), Patience(seconds)

    def answers(all_of_them: bool) -> Iterator[StreamFramesResponse]:
        nonlocal upload
        while upload.unanswered and (all_of_them or upload.full or upload.has_answer):
            try:
                answer = upload.next_answer()
            except ServiceError as error:
                upload.close()
                patience.bear(error)
                upload = _Upload(connection, upload.unanswered)
                continue
            patience.renew()
            yield answer

    try:
        for frame in frames:
            try:
                refuse_large_image(len(frame.image))
            except ServiceError as error:  # gRPC would end the whole stream on a huge one.
                yield from answers(all_of_them=True)
                code = grpc.StatusCode[error.code].value[0]
                yield StreamFramesResponse(
                    camera=frame.camera,
                    capture_time=frame.capture_time,
                    code=code,
                    message=str(error),
                )
                continue
            upload.add(frame)
            yield from answers(all_of_them=False)
        yield from answers(all_of_them=True)
    finally:
        upload.close()


class _Upload:
    """One call, which starts by sending again what the last one left unanswered."""

    def __init__(self, connection: Connection, unanswered: deque[Frame]) -> None:
        self._connection, self.unanswered = connection, deque[Frame]()
        self._requests: queue.SimpleQueue[StreamFramesRequest | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[StreamFramesResponse | ServiceError] = queue.SimpleQueue()
        self._sizes: deque[int] = deque()
        for frame in unanswered:
            self.add(frame)
        self._call = IngestionServiceStub(connection.channel).StreamFrames(
            iter(self._requests.get, None), metadata=connection.metadata
        )
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def full(self) -> bool:
        return len(self._sizes) >= _AHEAD or sum(self._sizes) >= _AHEAD_BYTES

    @property
    def has_answer(self) -> bool:
        return not self._answers.empty()

    def add(self, frame: Frame) -> None:
        self.unanswered.append(frame)
        self._sizes.append(len(frame.image))
        self._requests.put(StreamFramesRequest(frame=frame))

    def next_answer(self) -> StreamFramesResponse:
        try:
            answer = self._answers.get(timeout=2 * self._connection.timeout)
        except queue.Empty:
            raise ServiceError("DEADLINE_EXCEEDED", "the server doesn't answer") from None
        if isinstance(answer, ServiceError):
            raise answer
        if answer.code == grpc.StatusCode.RESOURCE_EXHAUSTED.value[0]:
            raise ServiceError("RESOURCE_EXHAUSTED", answer.message)
        if answer.code == grpc.StatusCode.UNAVAILABLE.value[0]:
            raise ServiceError("UNAVAILABLE", answer.message)
        self.unanswered.popleft()
        self._sizes.popleft()
        return answer

    def close(self) -> None:
        self._call.cancel()
        self._requests.put(None)

    def _listen(self) -> None:
        try:
            with self._connection.translated():
                for answer in self._call:
                    self._answers.put(answer)
            raise ServiceError("UNAVAILABLE", "the server ended the stream")
        except ServiceError as error:
            self._answers.put(error)
