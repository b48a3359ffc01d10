"""How much slower a call is while 200 clients watch a farm of 60 pens.

Each pen's camera sends a frame every ten seconds, which a trivial graph counts. The call asks for
the farm's inventory. The watchers are in a process of their own, on the same cores.
"""

import asyncio
import multiprocessing
import statistics
import tempfile
import threading
import time
from datetime import UTC, datetime
from itertools import cycle
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import grpc
from installation import new_farm
from releases import Release, parser_for, releases
from stored import EVERY, Measured, measured
from trivial import small_picture, write_trivial_models

from barncount.client import Client, ServiceError
from barncount.domain.times import MINUTE, SECOND, now
from barncount.v1.aggregation_pb2 import WatchInventoryRequest
from barncount.v1.aggregation_pb2_grpc import AggregationServiceStub

PENS, WATCHERS, SECONDS = 60, 200, 30


def watch(address: str, key: str, farm: str, started: Synchronized) -> None:
    async def follow() -> None:
        own_connection = [("grpc.use_local_subchannel_pool", 1)]
        async with grpc.aio.insecure_channel(address, own_connection) as channel:
            call = AggregationServiceStub(channel).WatchInventory(
                WatchInventoryRequest(farm=farm), metadata=[("authorization", f"Bearer {key}")]
            )
            await call.read()
            started.value += 1
            while await call.read():
                pass

    async def follow_all() -> None:
        await asyncio.gather(*(follow() for _ in range(WATCHERS)))

    asyncio.run(follow_all())


def send(client: Client, farm: str, stop: threading.Event) -> None:
    for camera in cycle(range(PENS)):
        if stop.wait(EVERY / SECOND / PENS):
            return
        client.send_frame(f"{farm}/cameras/{camera}", datetime.now(UTC), small_picture())


def time_calls(own: Measured, farm: str, label: str) -> float:
    times, before, started = [], own.cpu(), time.perf_counter()
    with Client(own.up.address, own.up.key) as client:
        while (asked := time.perf_counter()) < started + SECONDS:
            try:
                client.farm_inventory(farm)
            except ServiceError as error:
                print(f"  a call failed: {error}")
            times.append(1000 * (time.perf_counter() - asked))
            time.sleep(0.25)
    load = (own.cpu() - before) / (time.perf_counter() - started)
    median, p95 = statistics.median(times), sorted(times)[len(times) * 95 // 100]
    print(f"  {label}: median {median:.0f} ms, p95 {p95:.0f} ms; the services use {load:.2f} cores")
    return median


def measure(release: Release, models: dict[str, object]) -> None:
    print(release.name)
    with measured(release, "SQLite", **models) as own:
        farm, stop = new_farm(own.client, "pig", PENS), threading.Event()
        own.add_frames(now() - 30 * MINUTE, now())
        sender = threading.Thread(target=send, args=(own.client, farm, stop))
        spawning = multiprocessing.get_context("spawn")
        started = spawning.Value("i", 0)
        watchers = spawning.Process(target=watch, args=(own.up.address, own.up.key, farm, started))
        sender.start()
        try:
            alone = time_calls(own, farm, "alone")
            watchers.start()
            while started.value < WATCHERS and watchers.is_alive():
                time.sleep(0.1)
            watched = time_calls(own, farm, f"with {WATCHERS} watchers")
            assert watchers.is_alive()
            print(f"  {watched / alone:.1f} times as long", flush=True)
        finally:
            stop.set()
            if watchers.is_alive():
                watchers.terminate()
            sender.join()


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        releases(parser_for(__doc__).parse_args().beside) as found,
    ):
        settings = write_trivial_models(Path(folder))
        for each in found:
            measure(each, settings)
