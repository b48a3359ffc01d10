"""1,000 cameras on 100 farms push to the services, with the model replaced by a trivial graph.

Each farm has its own key and connection, and the senders share the cores. After the minutes
asked for, one more farm uploads 10,000 old frames as fast as they are taken.
"""

import asyncio
import itertools
import statistics
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Coroutine
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import grpc
import httpx
from installation import METRICS_PORT, Installation, new_farm, services_apart
from trivial import write_trivial_models

from barncount.client.wire import timestamp
from barncount.domain.times import SECOND, now
from barncount.server.queue import notifications
from barncount.server.queue.connection import connect
from barncount.v1.ingestion_pb2 import Frame, SendFrameRequest
from barncount.v1.ingestion_pb2_grpc import IngestionServiceStub
from barncount.vision.drawn import draw_pen
from barncount.vision.picture import encode_jpeg

FARMS, CAMERAS, EVERY, OLD_FRAMES = 100, 10, 10, 10_000
PICTURE = encode_jpeg(draw_pen("pig", 3, 2, (160, 96), length=30)[0])
_unique = itertools.count()


def picture() -> bytes:
    return PICTURE + b"%d" % next(_unique)  # Or it would be taken for a frozen one.


class Mark(NamedTuple):
    at: float
    acknowledged: int
    counted: int


class Load:
    def __init__(self, up: Installation) -> None:
        self.up, self.farms = up, [new_farm(up.client, "pig", CAMERAS) for _ in range(FARMS)]
        self.keys = [up.client.create_key("ingest", [farm]).secret for farm in self.farms]
        self.acknowledged: list[float] = []
        self.counted: list[float] = []
        # The hint that watchers get, which unlike a poll adds no load. Pens are numbered from 1.
        self.uncounted: dict[int, deque[int]] = defaultdict(deque)
        self.listener = notifications.listener(
            connect(up.redis_url), notifications.PENS_CHANGED, self._hear
        )
        self.listener.start()

    def _hear(self, pens: set[int]) -> None:
        for waiting in (self.uncounted[pen] for pen in pens):
            if waiting:
                self.counted.append((now() - waiting.popleft()) / SECOND)

    async def push(self) -> None:
        start = now() + SECOND
        async with asyncio.TaskGroup() as cameras:
            for number, (farm, key) in enumerate(zip(self.farms, self.keys, strict=True)):
                own = [("grpc.use_local_subchannel_pool", 1)]
                stub = IngestionServiceStub(grpc.aio.insecure_channel(self.up.address, own))
                for camera in range(CAMERAS):
                    offset = (camera * FARMS + number) * EVERY * SECOND // (FARMS * CAMERAS)
                    cameras.create_task(self._camera(stub, key, farm, camera, start + offset))

    async def _camera(
        self, stub: IngestionServiceStub, key: str, farm: str, camera: int, first: int
    ) -> None:
        pen = self.farms.index(farm) * CAMERAS + camera + 1
        for due in itertools.count(first, EVERY * SECOND):
            await asyncio.sleep((due - now()) / SECOND)
            self.uncounted[pen].append(due)
            frame = Frame(
                camera=f"{farm}/cameras/{camera}", capture_time=timestamp(due), image=picture()
            )
            await stub.SendFrame(
                SendFrameRequest(frame=frame), metadata=[("authorization", f"Bearer {key}")]
            )
            self.acknowledged.append((now() - due) / SECOND)

    def mark(self) -> Mark:
        return Mark(time.monotonic(), len(self.acknowledged), len(self.counted))

    def report(self, title: str, since: Mark) -> None:
        lines = httpx.get(f"http://127.0.0.1:{METRICS_PORT}", trust_env=False).text.splitlines()
        backlog = next(
            line
            for line in lines
            if line.startswith('barncount_backlog_frames{lane="live",species="pig"')
        )
        acknowledged, seconds = self.acknowledged[since.acknowledged :], time.monotonic() - since.at
        figures = [f"{seconds:.0f} s", f"{len(acknowledged) / seconds:.1f} frames/s"]
        for name, delays in (
            ("acknowledged", acknowledged),
            ("counted", self.counted[since.counted :]),
        ):
            cuts = statistics.quantiles(delays, n=20)
            figures.append(f"{name} in {cuts[9] * 1000:.0f} ms, p95 {cuts[18] * 1000:.0f}")
        figures += [f"backlog {backlog.split()[1]}", str(self.up.megabytes())]
        print(title, *figures, sep="; ", flush=True)

    async def follow(self, title: str, phase: Coroutine[None, None, None]) -> None:
        start, running = self.mark(), asyncio.create_task(phase)
        while not running.done():
            minute = self.mark()
            await asyncio.wait([running], timeout=60)
            if not running.done():
                await asyncio.to_thread(self.report, "  a minute", minute)
        running.result()
        await asyncio.to_thread(self.report, title, start)

    def upload_old_frames(self) -> None:
        client, first = self.up.client, datetime.now(UTC) - timedelta(days=2)
        farm = new_farm(client, "pig")
        times = [first + timedelta(seconds=EVERY * number) for number in range(OLD_FRAMES)]
        assert not any(
            a.code for a in client.send_frames((f"{farm}/cameras/0", t, picture()) for t in times)
        )
        while not list(client.frame_counts(f"{farm}/pens/0", times[-1])):
            time.sleep(1)


async def main(up: Installation, minutes: int) -> None:
    load = Load(up)
    pushing = asyncio.create_task(load.push())
    await load.follow("warming up", asyncio.sleep(30))
    await load.follow("cameras alone", asyncio.sleep(60 * minutes))
    await load.follow(f"with {OLD_FRAMES} old frames", asyncio.to_thread(load.upload_old_frames))
    if not pushing.cancel():
        pushing.result()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        services_apart(**write_trivial_models(Path(folder))) as running,
    ):
        asyncio.run(main(running, int(sys.argv[1]) if sys.argv[1:] else 5))
