"""An installation in a scratch folder, and what the benchmarks ask of it."""

import base64
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc

from barncount.client import Client
from barncount.client.wire import SPECIES
from barncount.server.app.assembly import SERVICES
from barncount.server.app.own_redis import own_redis
from barncount.v1.farms_pb2 import Farm, View

COMMAND = Path(sys.executable).with_name("barncount")
PORT, METRICS_PORT = 19_089, 19_090


@dataclass(frozen=True)
class Installation:
    client: Client
    address: str
    key: str
    pids: list[int]
    database_url: str
    redis_url: str = ""

    def megabytes(self) -> dict[str, int]:
        """The resident memory of its processes and of each worker."""
        children = Path(f"/proc/{self.pids[0]}/task").glob("*/children")
        found = {}
        for pid in [*self.pids, *(pid for file in children for pid in file.read_text().split())]:
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            if name := next((word for word in words if word in ("up", "worker", *SERVICES)), None):
                found[name] = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 >> 20
        return found


@contextmanager
def installation(**settings: object) -> Iterator[Installation]:
    """The environment's BARNCOUNT_* variables, such as another database, reach it too."""
    environment = os.environ | _variables(settings)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with subprocess.Popen(
            [COMMAND, "up", "--data", folder, "--port", "0"], env=environment
        ) as up:
            try:
                while not (folder / "client.env").exists() and up.poll() is None:
                    time.sleep(0.1)
                variables = dict(
                    line.split("=") for line in (folder / "client.env").read_text().split()
                )
                address, key = variables["BARNCOUNT_ADDRESS"], variables["BARNCOUNT_API_KEY"]
                with Client(address, key, timeout=600) as client:
                    yield Installation(client, address, key, [up.pid], _database(folder))
            finally:
                up.terminate()


@contextmanager
def services_apart(**settings: object) -> Iterator[Installation]:
    """Like two pods of one core: the pig service, and ingestion with aggregation and alerts."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database, redis = _database(folder), stack.enter_context(own_redis(folder))
        key = base64.b64encode(os.urandom(32)).decode()
        own = {"database_url": database, "object_store": folder / "objects", "encryption_key": key}
        shared = _variables(own) | os.environ | _variables(settings | {"redis_url": redis})
        secret = subprocess.check_output([COMMAND, "keys", "bootstrap"], env=shared, text=True)
        front = shared | _variables({"port": PORT, "metrics_port": METRICS_PORT})
        pids, cores = [], map(str, sorted(os.sched_getaffinity(0)))
        for names, environment in (
            (["ingestion", "aggregation", "alerts"], front),
            (["pigs"], shared | _variables({"port": 0, "threads": 2})),
        ):
            command = ["taskset", "--cpu-list", next(cores), COMMAND, "serve", *names]
            process = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(process.terminate)
            pids.append(process.pid)
        address = f"127.0.0.1:{PORT}"
        with grpc.insecure_channel(address) as channel:
            grpc.channel_ready_future(channel).result(60)
        with Client(address, secret.strip(), timeout=600) as client:
            yield Installation(client, address, secret.strip(), pids, database, redis)


def _variables(settings: dict[str, object]) -> dict[str, str]:
    return {f"BARNCOUNT_{name.upper()}": str(value) for name, value in settings.items()}


def _database(folder: Path) -> str:
    return os.environ.get("BARNCOUNT_DATABASE_URL") or f"sqlite:///{folder}/barncount.db"


def new_farm(client: Client, species: str, pens: int = 1) -> str:
    """Camera N views pen N."""
    farm = Farm(name=f"farms/{time.time_ns()}")
    for name in map(str, range(pens)):
        farm.pens.add(id=name, species=SPECIES[species])
        farm.cameras.add(id=name, views=[View(pen=name)])
    client.apply_farm(farm)
    return farm.name


def command_rate(frames: list[Path], species: str) -> float:
    """That of `barncount count`, without its start-up."""
    command = [COMMAND, "count", *frames, "--species", species, "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as count:
        times = [time.perf_counter() for _ in count.stdout]
    return (len(times) - 1) / (times[-1] - times[0])
