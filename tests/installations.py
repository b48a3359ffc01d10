"""barncount's own servers, as users start them, and short ways to use them."""

import base64
import itertools
import json
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
from google.protobuf import json_format

from barncount.client import Client, ServiceError
from barncount.v1 import farms_pb2
from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.servers import Server, eventually, tool

BARNCOUNT = [sys.executable, "-m", "barncount"]
LEFT, RIGHT = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)], [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]
# The thorough models would take seconds for each of the tests' farms.
WITHOUT_OPINIONS = {"BARNCOUNT_SECOND_OPINIONS": "false"}
_names = itertools.count()


class Up(Server):
    def __init__(self, folder, **settings):
        super().__init__(folder, environment=WITHOUT_OPINIONS | variables(settings))
        self.command = [*BARNCOUNT, "up", "--data", "barn data", "--port", self.port]
        self.environment["PATH"] = f"{tool('redis-server').rpartition('/')[0]}:/usr/bin:/bin"
        self.data = folder / "barn data"

    def start(self):
        self._starts = self.log.count("ready on") if self.process else 0
        return super().start()

    def ready(self):
        return self.log.count("ready on") > self._starts

    @property
    def client_env(self):
        return dict(line.split("=") for line in (self.data / "client.env").read_text().splitlines())

    def client(self, key=None):
        return Client(self.address, key or self.client_env["BARNCOUNT_API_KEY"], timeout=120)

    def results(self, farm, recounted=False):
        """The options stored with each of the farm's results, in order of capture."""
        query = (
            "SELECT options FROM results JOIN frames ON frames.id = frame_id "
            "JOIN cameras ON cameras.id = camera_id JOIN farms ON farms.id = farm_id "
            "WHERE 'farms/' || farms.name = ? AND (pass_id > 0) = ? ORDER BY captured_at"
        )
        return [json.loads(options) for (options,) in self.sql(query, farm, recounted)]

    def sql(self, query, *values):
        with closing(sqlite3.connect(self.data / "barncount.db")) as database:
            return database.execute(query, values).fetchall()


class Serve(Server):
    def __init__(self, folder, names, environment):
        super().__init__(folder, environment=WITHOUT_OPINIONS | environment)
        self.command = [*BARNCOUNT, "serve", *names.split(), "--port", self.port]


class Worker(Server):
    def __init__(self, folder, kind, environment):
        super().__init__(folder, [*BARNCOUNT, "worker", kind], environment)

    def start(self):
        self._starts = self.log.count("working on") if self.process else 0
        return super().start()

    def ready(self):
        return self.log.count("working on") > self._starts


def variables(settings):
    return {f"BARNCOUNT_{name.upper()}": str(value) for name, value in settings.items()}


def encryption_key():
    return base64.b64encode(bytes(range(224, 256))).decode()  # With + and /, as openssl writes it.


def points(corners):
    return [{"x": x, "y": y} for x, y in corners]


def farm_message(name=None, pens=None, cameras=None, **fields):
    """By default a new farm, with one pig pen, `pen`, under one camera, `cam`.

    Its cameras are handheld, as most tests send one camera pictures of several drawn pens.
    """
    pens = {"pen": {}} if pens is None else pens
    cameras = {"cam": [{"pen": "pen"}]} if cameras is None else cameras
    described = {
        "name": name or f"farms/farm-{next(_names)}",
        "pens": [{"id": pen, "species": "SPECIES_PIG", **rest} for pen, rest in pens.items()],
        "cameras": [
            {
                "id": camera,
                "handheld": True,
                **(rest if isinstance(rest, dict) else {"views": rest}),
            }
            for camera, rest in cameras.items()
        ],
    }
    return json_format.ParseDict(described | fields, farms_pb2.Farm())


def new_farm(client, **description):
    farm = farm_message(**description)
    client.apply_farm(farm)
    return farm.name


@cache
def _drawn(columns, species):
    return encode_jpeg(scenes.pen(species, columns, 2, (720, 384))[0])


def picture(animals=8, species="pig"):
    """Drawn animals in two rows. Bytes after its end keep it from being taken for a frozen one."""
    return _drawn(animals // 2, species) + b"%d" % next(_names)


def shifted_picture(right):
    """As `picture`, of a camera that has been knocked by that share of its width."""
    pixels = scenes.pen("pig", 4, 2, (720, 384))[0]
    return encode_jpeg(scenes.knocked(pixels, right)) + b"%d" % next(_names)


def knocked_farm(client):
    """Its fixed camera saw four pigs in the left half, and then was knocked by 10% for a minute."""
    farm = new_farm(
        client,
        cameras={"cam": {"handheld": False, "views": [{"pen": "pen", "zone": points(LEFT)}]}},
    )
    start = ago(seconds=100)
    for first, last, right in ((0, 3, 0), (3, 9, 0.1)):
        frames = [
            (start + timedelta(seconds=10 * n), shifted_picture(right)) for n in range(first, last)
        ]
        send_all(client, f"{farm}/cameras/cam", frames)
        counted(client, f"{farm}/pens/pen", last)
    return farm


def varied_picture(number):
    """One of 30 with 4, 6 or 8 pigs, no two of which are alike."""
    pixels = scenes.floor((704, 416))
    x, y = number // 3 % 5 * 16, number // 15 * 32
    pixels[y : y + 384, x : x + 640] = scenes.pen(columns=2 + number % 3, seed=number)[0]
    return encode_jpeg(pixels)


def ago(**span):
    """Two calls never give one time, which would make the second frame a duplicate."""
    before = datetime.now(UTC)
    while (now := datetime.now(UTC)) == before:
        pass
    return now - timedelta(**span)


def counted(client, pen, frames):
    """The pen's history by frame, once it is that long."""

    def history():
        found = list(client.frame_counts(pen))
        return found if len(found) >= frames else None

    return eventually(history, ignoring=[ServiceError])


def send_all(client, camera, frames):
    answers = list(client.send_frames((camera, moment, image) for moment, image in frames))
    assert [answer.message for answer in answers if answer.code] == []


def refused(code, match=None):
    return pytest.raises(ServiceError, match=match, check=lambda error: error.code == code)
