"""Cameras on 100 farms push small frames at a steady rate, and a trivial graph counts them.

The stores are PostgreSQL and a folder. They and the senders share the services' cores.
"""

import asyncio
import itertools
import statistics
import tempfile
import time
from argparse import Namespace
from collections import defaultdict, deque
from collections.abc import Coroutine
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from installation import Installation, cpu_seconds, new_farm, services_apart
from postgres import own_postgres
from releases import Release, parser_for, releases
from senders import Gateway, new_gateways
from trivial import small_picture, write_trivial_models

from barncount.domain.times import SECOND, Micros, now
from barncount.server.queue import notifications
from barncount.server.queue.connection import connect

FARMS = 100
BACKLOG = 'barncount_backlog_frames{lane="live",species="pig"'


class Mark(NamedTuple):
    at: float
    acknowledged: int
    counted: int
    cpu: list[float]


class Load:
    def __init__(self, up: Installation, asked: Namespace) -> None:
        self.up, self.cameras, self.every = up, asked.cameras // FARMS, asked.every * SECOND
        self.gateways = new_gateways(up, FARMS, self.cameras, fixed=not asked.handheld)
        self.acknowledged: list[float] = []
        self.counted: list[float] = []
        # The hint that watchers get, which unlike a poll adds no load. Pens are numbered from 1.
        self.uncounted: dict[int, deque[Micros]] = defaultdict(deque)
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
        await asyncio.gather(*(self._farm(*each, start) for each in enumerate(self.gateways)))

    async def _farm(self, number: int, gateway: Gateway, start: Micros) -> None:
        """Times run from when a frame was due, so a sender that is held up counts as a delay."""
        for turn in itertools.count():
            due = start + (turn * FARMS + number) * self.every // (FARMS * self.cameras)
            await asyncio.sleep((due - now()) / SECOND)
            camera = turn % self.cameras
            self.uncounted[number * self.cameras + camera + 1].append(due)
            await gateway.send(camera, due)
            self.acknowledged.append((now() - due) / SECOND)

    def mark(self) -> Mark:
        cpu = [cpu_seconds(pid) for pid in self.up.pids]
        return Mark(time.monotonic(), len(self.acknowledged), len(self.counted), cpu)

    def report(self, title: str, since: Mark) -> None:
        until = self.mark()
        acknowledged, seconds = self.acknowledged[since.acknowledged :], until.at - since.at
        figures = [f"{seconds:.0f} s", f"{len(acknowledged) / seconds:.1f} frames/s"]
        for name, delays in (
            ("acknowledged", acknowledged),
            ("counted", self.counted[since.counted :]),
        ):
            cuts = statistics.quantiles(delays, n=20)
            figures.append(f"{name} in {cuts[9] * 1000:.0f} ms, p95 {cuts[18] * 1000:.0f}")
        cores = (f"{(b - a) / seconds:.2f}" for a, b in zip(since.cpu, until.cpu, strict=True))
        figures += [
            f"backlog {self.up.replicas[0].metric(BACKLOG):.0f}",
            f"MB {self.up.megabytes()}",
        ]
        print(title, *figures, f"cores {' and '.join(cores)}", sep="; ", flush=True)

    async def follow(self, title: str, phase: Coroutine[None, None, None]) -> None:
        start, running = self.mark(), asyncio.create_task(phase)
        while not running.done():
            minute = self.mark()
            await asyncio.wait([running], timeout=60)
            if not running.done():
                await asyncio.to_thread(self.report, "  a minute", minute)
        running.result()
        await asyncio.to_thread(self.report, title, start)

    def upload_old_frames(self, frames: int) -> None:
        client, first = self.up.client, datetime.now(UTC) - timedelta(days=2)
        farm = new_farm(client, "pig")
        times = [first + timedelta(seconds=10 * number) for number in range(frames)]
        answers = client.send_frames((f"{farm}/cameras/0", t, small_picture()) for t in times)
        assert not any(answer.code for answer in answers)
        while not list(client.frame_counts(f"{farm}/pens/0", times[-1])):
            time.sleep(1)


async def measure(release: Release, settings: dict[str, object], asked: Namespace) -> None:
    with (
        own_postgres() as postgres,
        services_apart(release, database_url=postgres.url, **settings) as up,
    ):
        load = Load(up, asked)
        pushing = asyncio.create_task(load.push())
        await load.follow(release.name, asyncio.sleep(60 * asked.minutes))
        if asked.old_frames:
            upload = asyncio.to_thread(load.upload_old_frames, asked.old_frames)
            await load.follow(f"with {asked.old_frames} old frames", upload)
        load.listener.stop()
        if not pushing.cancel():
            pushing.result()


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--cameras", type=int, default=10_000, help="a multiple of 100")
    parser.add_argument("--every", type=int, default=60, help="seconds between a camera's frames")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--handheld", action="store_true", help="don't check for moved cameras")
    parser.add_argument("--old-frames", type=int, default=0, help="that a farm then uploads")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, releases(arguments.beside) as measured:
        for each in measured:
            asyncio.run(measure(each, write_trivial_models(Path(folder, each.name)), arguments))
