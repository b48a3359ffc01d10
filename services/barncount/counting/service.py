"""PigService and ChickenService: one picture, counted now."""

import asyncio

from barncount.counting.counter import FrameCounter
from barncount.errors import ZoneError
from barncount.herd.access import Grant
from barncount.herd.checks import MAX_VIEWS
from barncount.inference.result import Result
from barncount.limits import refuse_large_image
from barncount.rpc.routes import needs
from barncount.v1 import chickens_pb2, common_pb2, pigs_pb2
from barncount.vision.zones import Zone
from barncount.wire import STATUSES

_Request = pigs_pb2.DetectPigsRequest | chickens_pb2.CountChickensRequest


class _CountingService:
    def __init__(self, counter: FrameCounter) -> None:
        self._counter = counter
        # A flood of calls waits here, and not in the pool ahead of the cameras' frames.
        self._turns = asyncio.Semaphore(counter.threads)

    async def _count(self, request: _Request) -> Result:
        refuse_large_image(len(request.image))
        if not len({zone.name for zone in request.zones}) == len(request.zones) <= MAX_VIEWS:
            raise ZoneError(f"a picture takes up to {MAX_VIEWS} zones, each with its own name")

        def count() -> Result:
            zones = [
                Zone(z.name, [(point.x, point.y) for point in z.corners]) for z in request.zones
            ]
            return self._counter.count_image(request.image, zones)

        async with self._turns:
            return await asyncio.wrap_future(self._counter.pool.submit(count))


class PigService(_CountingService):
    descriptor = pigs_pb2.DESCRIPTOR.services_by_name["PigService"]

    @needs("read")
    async def detect_pigs(
        self, request: pigs_pb2.DetectPigsRequest, grant: Grant
    ) -> pigs_pb2.DetectPigsResponse:
        result = await self._count(request)
        response = pigs_pb2.DetectPigsResponse(result=_summary(result))
        for x1, y1, x2, y2, score in [] if result.boxes is None else result.boxes.tolist():
            response.boxes.add(x1=x1, y1=y1, x2=x2, y2=y2, score=score)
        return response


class ChickenService(_CountingService):
    descriptor = chickens_pb2.DESCRIPTOR.services_by_name["ChickenService"]

    @needs("read")
    async def count_chickens(
        self, request: chickens_pb2.CountChickensRequest, grant: Grant
    ) -> chickens_pb2.CountChickensResponse:
        result = await self._count(request)
        response = chickens_pb2.CountChickensResponse(result=_summary(result))
        if result.density is not None:
            response.density.rows, response.density.columns = result.density.shape
            response.density.birds.extend(result.density.ravel().tolist())
        return response


def _summary(result: Result) -> common_pb2.PictureCount:
    return common_pb2.PictureCount(
        status=STATUSES["unusable" if result.count is None else "counted"],
        reason=result.reason or "",
        count=result.count,
        zones={name: count for name, count in result.zones.items() if count is not None},
        width=result.width or 0,
        height=result.height or 0,
        model=result.model,
    )
