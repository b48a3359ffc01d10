"""Frames whose marks people have corrected, kept in the object store with the datasets.

Each has a copy of its picture, and its marks. A camera's index lists them. It is written last and
deleted from first, so all that it lists is whole. A lock in the database orders the writers.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from barncount.common.errors import ServiceError
from barncount.common.plurals import number_of
from barncount.domain.access import Grant
from barncount.domain.names import camera_name
from barncount.domain.promotion import MIN_FRAMES
from barncount.domain.times import Micros
from barncount.inference.seen import mark_of_image
from barncount.server.services.training.cameras import Camera
from barncount.server.store.audit import note
from barncount.server.store.database import Database, lock
from barncount.server.store.objects import Objects, require_marked

Box: TypeAlias = tuple[float, float, float, float]
"""In fractions of the picture."""
MAX_PER_CAMERA, MAX_MARKS = 200, 5000
_LEAST_SIDE = 1e-3


class Entry(Struct, frozen=True):
    animals: int
    picture: str
    """Its hash, as models list the pictures that they learnt from."""


@dataclass(frozen=True)
class Corrections:
    database: Database
    objects: Objects

    def index(self, camera: Camera) -> dict[Micros, Entry]:
        if (content := self.objects.get(f"{_folder(camera)}/index.json")) is None:
            return {}
        return dict(sorted(msgspec.json.decode(content, type=dict[Micros, Entry]).items()))

    def marks(self, camera: Camera, moment: Micros) -> list[Box] | None:
        content = self.objects.get(f"{_folder(camera)}/{moment}/marks.json")
        return None if content is None else msgspec.json.decode(content, type=list[Box])

    def picture(self, camera: Camera, moment: Micros) -> bytes | None:
        return self.objects.get(f"{_folder(camera)}/{moment}/picture")

    def save(
        self,
        grant: Grant,
        camera: Camera,
        moment: Micros,
        image: bytes,
        marks: list[Box],
        revision: str,
    ) -> None:
        """`revision` is that of the marks which these replace. Saving twice changes nothing."""
        _check(marks)
        self.objects.require_room()
        with self._changing(camera) as (connection, index):
            earlier = self.marks(camera, moment)
            if revision_of(earlier) != revision and earlier != marks:
                raise ServiceError(
                    "ABORTED",
                    "someone else has just changed this picture's marks; reload it to see them",
                )
            if moment not in index and len(index) >= MAX_PER_CAMERA:
                raise ServiceError(
                    "RESOURCE_EXHAUSTED",
                    f"{camera.name} has {MAX_PER_CAMERA} corrected pictures; delete an old one",
                )
            if moment not in index:
                self.objects.put(f"{_folder(camera)}/{moment}/picture", image)
            self.objects.put(f"{_folder(camera)}/{moment}/marks.json", msgspec.json.encode(marks))
            self._write_index(camera, index | {moment: Entry(len(marks), mark_of_image(image))})
            if earlier != marks:
                animals = number_of(len(marks), camera.species)
                text = f"Corrected a picture of camera {camera.name} to {animals}"
                note(connection, grant, camera.target.farm_id, text)

    def delete(self, grant: Grant, camera: Camera, moment: Micros) -> None:
        with self._changing(camera) as (connection, index):
            was_listed = index.pop(moment, None)
            if was_listed:
                self._write_index(camera, index)
                text = f"Deleted a corrected picture of camera {camera.name}"
                note(connection, grant, camera.target.farm_id, text)
            self.objects.delete_folder(f"{_folder(camera)}/{moment}")
        if not was_listed:
            raise ServiceError("NOT_FOUND", "that frame has no correction")

    @contextmanager
    def _changing(self, camera: Camera) -> Iterator[tuple[Connection, dict[Micros, Entry]]]:
        with self.database.write() as connection:
            lock(connection, _folder(camera))
            if not (index := self.index(camera)):
                require_marked(self.objects)  # Or a missing mount would pass for no corrections.
            yield connection, index

    def _write_index(self, camera: Camera, index: dict[Micros, Entry]) -> None:
        self.objects.put(f"{_folder(camera)}/index.json", msgspec.json.encode(index))


def revision_of(marks: list[Box] | None) -> str:
    return "" if marks is None else hashlib.sha256(msgspec.json.encode(marks)).hexdigest()[:16]


def missing(index: dict[Micros, Entry], seen: set[str]) -> int:
    """A run compares on frames that the serving model has not `seen`, and trains on as many."""
    unseen = sum(entry.picture not in seen for entry in index.values())
    return max(0, 2 * MIN_FRAMES - len(index), MIN_FRAMES - unseen)


def _folder(camera: Camera) -> str:
    """By name, since a database from a backup may give the camera's id to another farm."""
    name = hashlib.sha256(camera_name(camera.farm, camera.filed_as).encode()).hexdigest()[:32]
    return f"datasets/corrections/{name}-{camera.species}"


def _check(marks: list[Box]) -> None:
    if len(marks) > MAX_MARKS:
        raise ServiceError("INVALID_ARGUMENT", f"a picture has up to {MAX_MARKS:,} marks")
    for number, (x1, y1, x2, y2) in enumerate(marks, 1):
        # Written so that NaN fails.
        if not (0 <= x1 <= x2 - _LEAST_SIDE and 0 <= y1 <= y2 - _LEAST_SIDE and max(x2, y2) <= 1):
            raise ServiceError(
                "INVALID_ARGUMENT",
                f"mark {number} is no box inside the picture; use fractions from 0 to 1",
            )
