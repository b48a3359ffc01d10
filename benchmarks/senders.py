"""Farms that send as gateways do: each with its own key and connection, and a call a frame."""

from collections.abc import Sequence
from itertools import cycle

import grpc
from installation import Installation, new_farm
from trivial import small_picture

from barncount.client.wire import timestamp
from barncount.domain.times import Micros
from barncount.v1.ingestion_pb2 import Frame, SendFrameRequest
from barncount.v1.ingestion_pb2_grpc import IngestionServiceStub


class Gateway:
    def __init__(self, up: Installation, address: str, cameras: int, fixed: bool) -> None:
        self._farm = new_farm(up.client, "pig", cameras, handheld=not fixed)
        key = up.client.create_key("ingest", [self._farm]).secret
        self._metadata = [("authorization", f"Bearer {key}")]
        channel = grpc.aio.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        self._stub = IngestionServiceStub(channel)

    async def send(self, camera: int, moment: Micros) -> None:
        name = f"{self._farm}/cameras/{camera}"
        frame = Frame(camera=name, capture_time=timestamp(moment), image=small_picture())
        await self._stub.SendFrame(SendFrameRequest(frame=frame), metadata=self._metadata)


def new_gateways(up: Installation, farms: int, cameras: int, fixed: bool) -> Sequence[Gateway]:
    """Only `fixed` cameras are checked for having moved. Call it in the loop that will send."""
    addresses = cycle(each.address for each in up.replicas if each.service == "ingestion")
    return [Gateway(up, next(addresses), cameras, fixed) for _ in range(farms)]
