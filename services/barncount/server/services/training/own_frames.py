"""The dataset of a run that learns from its cameras' stored frames, or from their corrections."""

import json
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from barncount.client.wire import SPECIES_NAMES
from barncount.common.errors import ServiceError
from barncount.domain.promotion import MIN_FRAMES
from barncount.domain.times import FOREVER, Micros, to_datetime
from barncount.inference.drafts import frame_name
from barncount.inference.reference import THOROUGH_SUFFIX
from barncount.server.registry.registry import ModelRegistry
from barncount.server.services.training.cameras import Camera, cameras_of_farm
from barncount.server.services.training.correcting import Correcting
from barncount.server.services.training.corrections import Box
from barncount.server.services.training.doubts import choose_frames
from barncount.server.store.frames import find_frames
from barncount.server.store.models import Version
from barncount.server.store.runs import folder_of
from barncount.server.store.tasks import Task
from barncount.v1.training_pb2 import RunSpec
from barncount.vision.picture import Picture

_NEEDED, _PER_CAMERA, _PER_RUN = 2 * MIN_FRAMES, 40, 120


@dataclass(frozen=True)
class OwnFrames:
    correcting: Correcting

    def ready(self, cameras: Sequence[Camera], scope: str, corrected: bool) -> list[Camera]:
        """Those that have enough to train on and to compare on. Without any, it raises."""
        if not cameras:
            raise ServiceError("FAILED_PRECONDITION", f"{scope} has no camera that views a pen")
        if len({camera.species for camera in cameras}) > 1:
            raise ServiceError(
                "INVALID_ARGUMENT", f"{scope} has both pigs and chickens; name a pen or a camera"
            )
        if corrected:
            missing = {camera: self.correcting.state(camera).missing for camera in cameras}
        else:
            with self.correcting.corrections.database.read() as connection:
                missing = {camera: _NEEDED - _stored(connection, camera) for camera in cameras}
        if ready := [camera for camera in cameras if not missing[camera]]:
            return ready
        nearest = min(cameras, key=missing.__getitem__)
        wanted = f"{missing[nearest]} more {'corrected' if corrected else 'stored'} picture"
        raise ServiceError(
            "FAILED_PRECONDITION",
            f"camera {nearest.name} needs {wanted}{'s' * (missing[nearest] > 1)} to train on",
        )

    def zipped(self, run: Task) -> Iterator[bytes]:
        """It is gathered once and kept with the checkpoint, so every attempt gets the same."""
        objects, key = self.correcting.corrections.objects, f"{folder_of(run)}/dataset"
        if next(objects.stream(key), None) is None:
            with tempfile.NamedTemporaryFile(prefix="barncount-") as file:
                with zipfile.ZipFile(file.name, "w") as archive:
                    for name, content in self._files(run):
                        archive.writestr(name, content)
                objects.put_file(key, Path(file.name))
        return objects.stream(key)

    def _files(self, run: Task) -> Iterator[tuple[str, bytes]]:
        corrections = self.correcting.corrections
        with corrections.database.read() as connection:
            everywhere = cameras_of_farm(connection, run.farm_id)
        cameras = [camera for camera in everywhere if camera.resource in run.spec["cameras"]]
        for camera in cameras:
            if run.spec.get("corrections"):
                yield from self._corrected(camera)
                continue
            limit = min(max(_PER_RUN // len(cameras), _NEEDED), _PER_CAMERA)
            stores = corrections.database, corrections.objects
            for frame, _ in choose_frames(*stores, camera.target.camera_id, limit).frames:
                if image := corrections.objects.get(frame.key):
                    yield f"{_name(camera, frame.captured_at)}.jpg", image

    def _corrected(self, camera: Camera) -> Iterator[tuple[str, bytes]]:
        corrections = self.correcting.corrections
        for moment in corrections.index(camera):
            image, marks = corrections.picture(camera, moment), corrections.marks(camera, moment)
            if image and marks is not None:  # Or it has just been deleted.
                yield f"{_name(camera, moment)}.jpg", image
                yield f"{_name(camera, moment)}.json", _labelme(camera, image, marks)


def teacher_of(spec: RunSpec, registry: ModelRegistry) -> Version | None:
    """The model that labels the run's frames, unless people have."""
    if not spec.scope or spec.corrections:
        return None
    name = SPECIES_NAMES[spec.species] + THOROUGH_SUFFIX
    if name not in registry.starters:
        raise ServiceError("FAILED_PRECONDITION", f"this installation lacks the model {name}")
    return registry.starters[name]


def _name(camera: Camera, moment: Micros) -> str:
    return frame_name(camera.name, to_datetime(moment))


def _labelme(camera: Camera, image: bytes, marks: list[Box]) -> bytes:
    corners = (np.reshape(marks, (-1, 2, 2)) * Picture.open(image).size).tolist()
    shapes = [{"label": camera.species, "shape_type": "rectangle", "points": c} for c in corners]
    return json.dumps({"shapes": shapes}).encode()


def _stored(connection: Connection, camera: Camera) -> int:
    """Up to the number that is needed."""
    camera_id = camera.target.camera_id
    return len(find_frames(connection, camera_id, (0, FOREVER), _NEEDED, True, with_pictures=True))
