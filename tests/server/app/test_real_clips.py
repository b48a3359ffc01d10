"""Real footage as RTSP cameras."""

import csv
import statistics
from contextlib import ExitStack

from tests.installations import Up, counted, new_farm, points
from tests.servers import Rtsp

PEN_CORNERS = {
    "upper": [(165, 21), (178, 227), (630, 234), (626, 17)],
    "lower": [(182, 236), (195, 424), (621, 425), (630, 241)],
}


def test_the_inventory_is_within_two_of_the_labels(data, tmp_path):
    with (data / "clips/pigs-crowded.csv").open() as labels:
        pigs = statistics.median(int(row["pigs"]) for row in csv.DictReader(labels))
    broiler_views = [
        {"pen": name, "zone": points((x / 848, y / 480) for x, y in corners)}
        for name, corners in PEN_CORNERS.items()
    ]
    with ExitStack() as stack:
        up = stack.enter_context(Up(tmp_path / "up", allowed_networks="127.0.0.1"))
        client, rtsp = (
            stack.enter_context(up.client()),
            stack.enter_context(Rtsp(tmp_path / "rtsp")),
        )
        stack.enter_context(rtsp.publisher("pigs", data / "clips/pigs-crowded.mp4", speed=4))
        stack.enter_context(rtsp.publisher("birds", data / "clips/broilers-two-pens.mp4", speed=3))
        farm = new_farm(
            client,
            pens={"pigs": {}} | {name: {"species": "SPECIES_CHICKEN"} for name in PEN_CORNERS},
            cameras={
                "pigs": {"url": rtsp.url("pigs"), "every_seconds": 0.6, "views": [{"pen": "pigs"}]},
                "birds": {"url": rtsp.url("birds"), "every_seconds": 0.6, "views": broiler_views},
            },
        )
        for pen, expected in {"pigs": pigs, "upper": 20, "lower": 20}.items():
            counted(client, f"{farm}/pens/{pen}", 30)
            assert abs(client.pen_inventory(f"{farm}/pens/{pen}").estimate.count - expected) <= 2
