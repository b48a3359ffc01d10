"""The CPU time of the home page for 20 farms, 600 pens and 400 cameras, with the API's.

Each pen has a frame every ten seconds for the last half hour. The time is that of every process of
the installation, so it includes what the services do in the background meanwhile.
"""

import statistics
from pathlib import Path

import httpx
from releases import Release, parser_for, releases
from stored import Measured, measured

from barncount.client.wire import SPECIES
from barncount.domain.times import MINUTE, now
from barncount.v1.common_pb2 import Point
from barncount.v1.farms_pb2 import Farm, View

FARMS, PENS, ASKED = 20, 30, 21


def half(left: float) -> list[Point]:
    return [Point(x=left + x, y=y) for x, y in ((0, 0), (0.5, 0), (0.5, 1), (0, 1))]


def farm_of(number: int) -> Farm:
    """Ten cameras view a pen each, and ten view two. One pen in ten is off its book."""
    farm = Farm(name=f"farms/{number}")
    for pen in range(PENS):
        farm.pens.add(id=str(pen), species=SPECIES["pig"], expected_count=30 if pen % 10 else 40)
    for pen in range(0, PENS, 3):
        farm.cameras.add(id=f"whole-{pen}", views=[View(pen=str(pen))])
        halves = [View(pen=str(pen + 1), zone=half(0)), View(pen=str(pen + 2), zone=half(0.5))]
        farm.cameras.add(id=f"halves-{pen}", views=halves)
    return farm


def web_address(own: Measured) -> str:
    words = Path(f"/proc/{own.up.pids[0]}/cmdline").read_text().split("\0")
    lines = (Path(words[words.index("--data") + 1]) / "client.env").read_text().split()
    return dict(line.split("=") for line in lines)["BARNCOUNT_WEB"]


def measure(release: Release, engine: str) -> None:
    with measured(release, engine) as own:
        for number in range(FARMS):
            own.client.apply_farm(farm_of(number))
        own.add_frames(now() - 30 * MINUTE, now())
        address, times = web_address(own), []
        with httpx.Client(base_url=address, timeout=600, trust_env=False) as web:
            web.post("/sign-in", data={"key": own.up.key}, headers={"origin": address})
            for _ in range(ASKED):
                before = own.cpu()
                page = web.get("/").raise_for_status().text
                times.append(own.cpu() - before)
        pens = [pen for farm in own.client.farm_inventories() for pen in farm.pens]
        assert [pen.estimate.frames for pen in pens] == [30] * FARMS * PENS
        assert page.count("/farm?farm=") == FARMS
    figures = f"median {statistics.median(times):.2f} s, most {max(times):.2f} s"
    print(f"{release.name}, {engine}: {figures} of CPU", flush=True)


with releases(parser_for(__doc__).parse_args().beside) as found:
    for each in found:
        for database in ("SQLite", "PostgreSQL"):
            measure(each, database)
