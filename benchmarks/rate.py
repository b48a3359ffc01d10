"""The most small frames a second that the services take and count, with a trivial graph.

1,000 cameras on 100 farms send frames that were captured ten seconds apart, as fast as they are
taken. The stores are PostgreSQL and a folder. They and the senders share the services' cores.
"""

import asyncio
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from installation import Installation, cpu_seconds, services_apart
from postgres import OwnPostgres, own_postgres
from releases import Release, parser_for, releases
from senders import Gateway, new_gateways
from trivial import write_trivial_models

from barncount.domain.times import SECOND, now
from barncount.server.queue.connection import connect

FARMS, CAMERAS, EVERY, WARM_UP = 100, 10, 10 * SECOND, 2
DONE = {
    "ingestion": 'barncount_stage_seconds_count{stage="store"',
    "pigs": "barncount_frames_total",
}


async def push(gateways: list[Gateway], postgres: OwnPostgres, moments: range) -> None:
    """A frame of each camera for each moment. Returns when all are counted."""

    async def send(gateway: Gateway) -> None:
        for moment in moments:
            for camera in range(CAMERAS):
                await gateway.send(camera, moment)

    await asyncio.gather(*map(send, gateways))
    while postgres.number("SELECT count(*) FROM backlog"):
        await asyncio.sleep(0.2)


def cpu_by_part(up: Installation, postgres: OwnPostgres) -> dict[str, float]:
    with connect(up.redis_url) as redis:
        pids = {"PostgreSQL": [postgres.pid], "Redis": [redis.info()["process_id"]]}
    pids = {name: [r.pid for r in up.replicas if r.service == name] for name in DONE} | pids
    used = {name: sum(map(cpu_seconds, own)) for name, own in pids.items()}
    return used | {"senders": time.process_time()}


async def measure(release: Release, settings: dict[str, object], asked: Namespace) -> float:
    with (
        own_postgres() as postgres,
        services_apart(release, asked.replicas, database_url=postgres.url, **settings) as up,
    ):
        gateways, frames = (
            new_gateways(up, FARMS, CAMERAS, asked.fixed),
            FARMS * CAMERAS * asked.rounds,
        )
        moments = range(now(), 2 * now(), EVERY)[: WARM_UP + asked.rounds]
        await push(gateways, postgres, moments[:WARM_UP])
        statements, before = postgres.statements(), cpu_by_part(up, postgres)
        started = time.perf_counter()
        await push(gateways, postgres, moments[WARM_UP:])
        rate = frames / (time.perf_counter() - started)
        cpu = {n: 1000 * (s - before[n]) / frames for n, s in cpu_by_part(up, postgres).items()}
        statements = postgres.statements() - statements
        right = postgres.number("SELECT count(*) FROM counts WHERE animals = 10")
        assert right == FARMS * CAMERAS * len(moments)
        parts = ", ".join(f"{name} {each:.2f}" for name, each in cpu.items())
        print(f"{release.name}: {rate:.0f} frames/s; {statements / frames:.2f} statements a frame")
        print(f"  {sum(cpu.values()):.2f} ms of CPU a frame: {parts}")
        for name, metric in DONE.items() if asked.replicas > 1 else ():
            shares = [each.metric(metric) for each in up.replicas if each.service == name]
            print(f"  frames done by each replica of {name}:", *map(round, shares))
        return rate


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="frames of each camera, up to 25")
    parser.add_argument("--replicas", type=int, default=1, help="of each of the two processes")
    parser.add_argument("--fixed", action="store_true", help="check the cameras for having moved")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, releases(asked.beside) as measured:
        trivial = write_trivial_models(Path(folder))
        rates = [asyncio.run(measure(each, trivial, asked)) for each in measured]
    if asked.beside:
        print(f"{rates[1] / rates[0]:.1f} times as many frames a second")
