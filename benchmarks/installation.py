"""`barncount up` in a scratch folder, and what the benchmarks ask of it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from barncount.client import Client
from barncount.v1.farms_pb2 import Farm, View
from barncount.wire import SPECIES

COMMAND = Path(sys.executable).with_name("barncount")


@dataclass(frozen=True)
class Installation:
    client: Client
    address: str
    key: str
    pid: int
    folder: Path

    def megabytes(self) -> dict[str, int]:
        """The resident memory of its process and of each worker."""
        children = Path(f"/proc/{self.pid}/task").glob("*/children")
        found = {}
        for pid in [self.pid, *(pid for file in children for pid in file.read_text().split())]:
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            if name := next((word for word in words if word in ("up", "worker")), None):
                found[name] = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 >> 20
        return found


@contextmanager
def installation(**settings: object) -> Iterator[Installation]:
    """The environment's BARNCOUNT_* variables, such as another database, reach it too."""
    environment = os.environ | {f"BARNCOUNT_{k.upper()}": str(v) for k, v in settings.items()}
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
                    yield Installation(client, address, key, up.pid, folder)
            finally:
                up.terminate()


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
