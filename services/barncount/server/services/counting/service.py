"""PigService and ChickenService: one picture, counted now."""

import asyncio
from contextlib import nullcontext

from barncount.client.results import result_fields
from barncount.common.errors import ZoneError
from barncount.common.limits import refuse_large_image
from barncount.domain.access import Grant
from barncount.domain.checks import MAX_VIEWS
from barncount.inference.counting import count_picture
from barncount.inference.result import Result
from barncount.server.registry.choice import choose, find_target, min_score_of
from barncount.server.rpc.routes import needs
from barncount.server.services.counting.frame_counter import FrameCounter
from barncount.server.store.database import Database
from barncount.server.store.models import Version
from barncount.server.store.promotions import Target
from barncount.v1 import chickens_pb2, pigs_pb2
from barncount.vision.picture import Picture
from barncount.vision.zones import Zone

_Request = pigs_pb2.DetectPigsRequest | chickens_pb2.CountChickensRequest


class _CountingService:
    def __init__(self, database: Database, counter: FrameCounter) -> None:
        self._database, self._counter = database, counter
        # A flood of calls waits here, and not in the pool ahead of the cameras' frames.
        self._turns = asyncio.Semaphore(counter.threads)

    async def _count(self, request: _Request, grant: Grant) -> Result:
        refuse_large_image(len(request.image))
        if not len({zone.name for zone in request.zones}) == len(request.zones) <= MAX_VIEWS:
            raise ZoneError(f"a picture takes up to {MAX_VIEWS} zones, each with its own name")
        versions, options = await asyncio.to_thread(self._versions, request, grant), request.options

        def count() -> Result:
            zones = [
                Zone(z.name, [(point.x, point.y) for point in z.corners]) for z in request.zones
            ]
            ensemble = self._counter.ensemble(versions, options.tta, min_score_of(options))
            return count_picture(
                Picture.open(request.image), ensemble, zones, request.scale or None
            )

        async with nullcontext() if request.low_priority else self._turns:
            return await asyncio.wrap_future(self._counter.pool.submit(count, request.low_priority))

    def _versions(self, request: _Request, grant: Grant) -> list[Version]:
        registry, species = self._counter.registry, self._counter.species
        with self._database.read() as connection:
            target = find_target(connection, grant, request.scope) if request.scope else Target()
            serving = registry.serving(
                connection, registry.in_force(connection, [target.farm_id]), target, species
            )
            return choose(connection, registry, target.farm_id, request.options, species, serving)


class PigService(_CountingService):
    descriptor = pigs_pb2.DESCRIPTOR.services_by_name["PigService"]

    @needs("read")
    async def detect_pigs(
        self, request: pigs_pb2.DetectPigsRequest, grant: Grant
    ) -> pigs_pb2.DetectPigsResponse:
        return pigs_pb2.DetectPigsResponse(**result_fields(await self._count(request, grant)))


class ChickenService(_CountingService):
    descriptor = chickens_pb2.DESCRIPTOR.services_by_name["ChickenService"]

    @needs("read")
    async def count_chickens(
        self, request: chickens_pb2.CountChickensRequest, grant: Grant
    ) -> chickens_pb2.CountChickensResponse:
        result = await self._count(request, grant)
        return chickens_pb2.CountChickensResponse(**result_fields(result))
