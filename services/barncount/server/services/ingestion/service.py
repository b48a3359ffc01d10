"""IngestionService: frames that clients push."""

import asyncio
from collections.abc import AsyncIterator

from barncount.cameras.shot import Shot
from barncount.client.wire import micros
from barncount.common.fields import optional
from barncount.domain.access import Grant
from barncount.server.rpc.gate import status_of
from barncount.server.rpc.routes import needs
from barncount.server.services.ingestion.gateways import take_report
from barncount.server.services.ingestion.intake import Intake
from barncount.server.store.database import Database
from barncount.server.store.lookup import find_camera, not_found
from barncount.v1 import ingestion_pb2 as pb

# What one stream may have in memory, in slots that hold a small frame or 2 MB of a large one.
_SLOTS, _SLOT_BYTES = 32, 2 * 2**20


class IngestionService:
    descriptor = pb.DESCRIPTOR.services_by_name["IngestionService"]

    def __init__(self, database: Database, intake: Intake) -> None:
        self._database, self._intake = database, intake

    @needs("ingest")
    async def send_frame(self, request: pb.SendFrameRequest, grant: Grant) -> pb.SendFrameResponse:
        return pb.SendFrameResponse(duplicate=await self._accept(request.frame, grant))

    @needs("ingest")
    async def stream_frames(
        self, requests: AsyncIterator[pb.StreamFramesRequest], grant: Grant
    ) -> AsyncIterator[pb.StreamFramesResponse]:
        answers: asyncio.Queue[tuple[asyncio.Task[pb.StreamFramesResponse], int] | None]
        answers, room = asyncio.Queue(), asyncio.Semaphore(_SLOTS)

        async def read_ahead() -> None:
            try:
                async for request in requests:
                    slots = min(_SLOTS, 1 + len(request.frame.image) // _SLOT_BYTES)
                    for _ in range(slots):
                        await room.acquire()
                    answer = asyncio.create_task(self._answer(request.frame, grant))
                    answers.put_nowait((answer, slots))
            finally:
                answers.put_nowait(None)

        reader = asyncio.create_task(read_ahead())
        try:
            while waiting := await answers.get():
                yield await waiting[0]
                for _ in range(waiting[1]):
                    room.release()
            await reader
        finally:
            reader.cancel()

    @needs("ingest")
    def get_camera_time_zone(
        self, request: pb.GetCameraTimeZoneRequest, grant: Grant
    ) -> pb.GetCameraTimeZoneResponse:
        farm, name = grant.child(request.camera, "camera")
        with self._database.read() as connection:
            camera = find_camera(connection, farm, name)
        if camera.removed:
            raise not_found(request.camera)
        return pb.GetCameraTimeZoneResponse(time_zone=camera.time_zone)

    @needs("ingest")
    def report_gateway(
        self, request: pb.ReportGatewayRequest, grant: Grant
    ) -> pb.ReportGatewayResponse:
        return take_report(self._database, grant.farm(request.farm), request)

    async def _answer(self, frame: pb.Frame, grant: Grant) -> pb.StreamFramesResponse:
        answer = pb.StreamFramesResponse(camera=frame.camera, capture_time=frame.capture_time)
        try:
            answer.duplicate = await self._accept(frame, grant)
        except Exception as error:
            code, answer.message = status_of(error)
            answer.code = code.value[0]
        return answer

    async def _accept(self, frame: pb.Frame, grant: Grant) -> bool:
        farm, camera = grant.child(frame.camera, "camera")
        shot = Shot(
            micros(frame.capture_time), frame.image, optional(frame, "look"), frame.backfill
        )
        return await asyncio.wrap_future(self._intake.submit(farm, camera, shot))
