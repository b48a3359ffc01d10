"""The second opinion on real pens, through the services.

Usage: benchmarks/run opinions DATA [NAME=VALUE...], where each pair is a setting of the services.
A pen's camera sends up to six of its pictures, and as many again a quarter of an hour later.
"""

import json
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

from installation import installation, new_farm

from barncount.client import Client
from barncount.common.fields import enum_word

DATA, FRAMES, PATIENCE_SECONDS = Path(sys.argv[1]), 6, 120
LABELLED = [
    ("pig", "pigs/pen-crowded/val-day.json"),
    ("pig", "pigs/pen-crowded/val-night.json"),
    ("pig", "pigs/pen-oblique/val.json"),
    ("chicken", "chickens/house-iccke/val.json"),
    ("chicken", "chickens/pens-tamu/val.json"),
    ("chicken", "chickens/pen-chicks/val.json"),
    ("chicken", "chickens/hens-brown/val.json"),
]


def pictures_of(labels: Path) -> list[Path]:
    paths = sorted(labels.parent / i["file_name"] for i in json.loads(labels.read_text())["images"])
    return paths[:: max(1, len(paths) // FRAMES)][:FRAMES]


def judge(client: Client, species: str, paths: list[Path]) -> str:
    farm = client.get_farm(new_farm(client, species))
    farm.cameras[0].handheld = True  # Some of the sets have pictures of several cameras.
    client.apply_farm(farm)
    said = ""
    for minutes_ago in (16, 1):
        start, waiting = datetime.now(UTC) - timedelta(minutes=minutes_ago), said or "No second"
        frames = (
            (
                f"{farm.name}/cameras/0",
                start + timedelta(seconds=n),
                path.read_bytes() + b"%d%d" % (minutes_ago, n),
            )
            for n, path in enumerate(islice(cycle(paths), FRAMES))
        )
        list(client.send_frames(frames))
        for _ in range(PATIENCE_SECONDS):
            time.sleep(1)
            pen = client.pen_inventory(f"{farm.name}/pens/0")
            said = pen.trust_reasons[0].text
            if pen.estimate and not said.startswith(waiting):
                break
        if "compared again" not in said:
            break
    return f"{enum_word(pen, 'trust')} at {pen.estimate.count}. {said}"


with installation(**dict(each.split("=") for each in sys.argv[2:])) as services:
    pens = [(name, species, pictures_of(DATA / name)) for species, name in LABELLED]
    pens += [(p.name, "chicken", [p]) for p in sorted(DATA.glob("unlabelled/chickens/black-*"))]
    for name, species, paths in pens:
        print(f"{name}: {judge(services.client, species, paths)}", flush=True)
