"""An installation in a scratch folder, and what the benchmarks ask of it."""

import base64
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import grpc
import httpx
from releases import THIS, Release

from barncount.client import Client
from barncount.client.wire import SPECIES
from barncount.server.app.assembly import SERVICES
from barncount.server.app.own_redis import own_redis
from barncount.v1.farms_pb2 import Farm, View

COMMAND = Path(sys.executable).with_name("barncount")


@dataclass(frozen=True)
class Replica:
    service: str
    pid: int
    address: str
    metrics_port: int

    def metric(self, start: str) -> float:
        """The sum of the series whose lines start so."""
        lines = httpx.get(f"http://127.0.0.1:{self.metrics_port}", trust_env=False).text.split("\n")
        return sum(float(line.split()[-1]) for line in lines if line.startswith(start))


@dataclass(frozen=True)
class Installation:
    client: Client
    address: str
    key: str
    pids: list[int]
    database_url: str
    redis_url: str = ""
    replicas: tuple[Replica, ...] = ()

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
def installation(release: Release = THIS, **settings: object) -> Iterator[Installation]:
    """The environment's BARNCOUNT_* variables, such as another database, reach it too."""
    environment = os.environ | release.environment | _variables(settings)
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
def services_apart(
    release: Release = THIS, replicas: int = 1, **settings: object
) -> Iterator[Installation]:
    """Like pods of one core: the pig service, and ingestion with aggregation and alerts."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database, redis = _database(folder), stack.enter_context(own_redis(folder))
        key = base64.b64encode(os.urandom(32)).decode()
        own = {"database_url": database, "object_store": folder / "objects", "encryption_key": key}
        shared = _variables(own) | os.environ | _variables(settings | {"redis_url": redis})
        shared |= release.environment
        secret = subprocess.check_output([COMMAND, "keys", "bootstrap"], env=shared, text=True)
        started, cores = [], cycle(map(str, sorted(os.sched_getaffinity(0))))
        for names in (["ingestion", "aggregation", "alerts"], ["pigs"]) * replicas:
            port, metrics_port = _free_port(), _free_port()
            ports = _variables({"port": port, "metrics_port": metrics_port})
            command = ["taskset", "--cpu-list", next(cores), COMMAND, "serve", *names]
            process = stack.enter_context(subprocess.Popen(command, env=shared | ports))
            stack.callback(process.terminate)
            started.append(Replica(names[0], process.pid, f"127.0.0.1:{port}", metrics_port))
        for replica in started:
            with grpc.insecure_channel(replica.address) as channel:
                grpc.channel_ready_future(channel).result(180)
        address, pids = started[0].address, [replica.pid for replica in started]
        with Client(address, secret.strip(), timeout=600) as client:
            url = shared["BARNCOUNT_DATABASE_URL"]
            yield Installation(client, address, secret.strip(), pids, url, redis, tuple(started))


def cpu_seconds(pid: int) -> float:
    """With those of its children, living or not."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # It has just ended.
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_seconds(int(child)) for child in children)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _variables(settings: dict[str, object]) -> dict[str, str]:
    return {f"BARNCOUNT_{name.upper()}": str(value) for name, value in settings.items()}


def _database(folder: Path) -> str:
    return os.environ.get("BARNCOUNT_DATABASE_URL") or f"sqlite:///{folder}/barncount.db"


def new_farm(client: Client, species: str, pens: int = 1, handheld: bool = False) -> str:
    """Camera N views pen N."""
    farm = Farm(name=f"farms/{time.time_ns()}")
    for name in map(str, range(pens)):
        farm.pens.add(id=name, species=SPECIES[species])
        farm.cameras.add(id=name, views=[View(pen=name)], handheld=handheld)
    client.apply_farm(farm)
    return farm.name


def command_rate(frames: list[Path], species: str, *options: str, release: Release = THIS) -> float:
    """That of `barncount count`, without its start-up."""
    command = [COMMAND, "count", *frames, "--species", species, "--format", "jsonl", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | release.environment, **pipes) as count:
        times = [time.perf_counter() for _ in count.stdout]
    return (len(times) - 1) / (times[-1] - times[0])
