"""A model that counts half as many chickens again as there are, and pictures to mend it with."""

import shutil

import msgspec
import numpy as np
from msgspec.structs import replace

from barncount.inference.repository import RECORD, find_model
from barncount.vision.picture import encode_jpeg
from tests import scenes

MISCOUNTER = "miscounter:1"
_SIZE = (448, 256)


def write_miscounter(repository):
    """Its fault is its gain, which the briefest run sets anew. So no test depends on luck."""
    starter = find_model(None, "chicken")
    folder = shutil.copytree(starter.folder, repository / "miscounter-v1")
    settings = replace(starter.record.settings, gain=1.5)
    record = replace(starter.record, name="miscounter", version=1, settings=settings)
    (folder / RECORD).write_bytes(msgspec.json.encode(record))
    return {"model_repository": repository, "chicken_model": "miscounter"}


def flock(number):
    """One of 16 unlike pictures of six birds, and their boxes in fractions of it."""
    pixels, (birds, boxes) = scenes.floor(_SIZE), scenes.pen("chicken", 3, 2, (352, 192), length=50)
    x, y = number % 4 * 32, number // 4 * 21
    pixels[y : y + 192, x : x + 352] = birds
    return encode_jpeg(pixels), (np.add(boxes, (x, y, x, y)) / np.tile(_SIZE, 2)).tolist()
