"""What people are shown to correct: a frame's picture, with saved marks or with the model's."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from barncount.client.wire import SPECIES, timestamp
from barncount.common.errors import ServiceError
from barncount.domain.times import Micros
from barncount.inference.marks import unpack
from barncount.inference.repository import SEEN
from barncount.server.registry.registry import ModelRegistry
from barncount.server.services.training.cameras import Camera
from barncount.server.services.training.corrections import Box, Corrections, missing, revision_of
from barncount.server.services.training.doubts import choose_frames
from barncount.server.store.frames import Frame, frame_at_or_before
from barncount.server.store.results import find_outcome
from barncount.v1 import training_pb2 as pb
from barncount.vision.arrays import Size
from barncount.vision.picture import Picture

_MAX_SKIPPED = 20


@dataclass(frozen=True)
class Correcting:
    corrections: Corrections
    registry: ModelRegistry

    def state(self, camera: Camera) -> pb.CameraCorrections:
        with self.corrections.database.read() as connection:
            in_force = self.registry.in_force(connection, [camera.target.farm_id])
            serving = self.registry.serving(connection, in_force, camera.target, camera.species)
        index = self.corrections.index(camera)
        seen = self.registry.read(serving, [SEEN]).get(SEEN, b"") if index else b""
        return pb.CameraCorrections(
            camera=camera.resource,
            serving_model=serving.record.label,
            frames=[
                pb.CorrectedFrame(capture_time=timestamp(moment), animals=entry.animals)
                for moment, entry in index.items()
            ],
            missing=missing(index, set(seen.decode().split())),
        )

    def next_frame(self, camera: Camera, skipped: list[Micros]) -> Micros:
        if len(skipped) > _MAX_SKIPPED:
            raise ServiceError("INVALID_ARGUMENT", f"up to {_MAX_SKIPPED} frames can be skipped")
        stores = self.corrections.database, self.corrections.objects
        done = {*self.corrections.index(camera), *skipped}
        choice = choose_frames(*stores, camera.target.camera_id, 1, passed_over=done)
        if not choice.frames:
            raise ServiceError(
                "NOT_FOUND",
                f"{camera.name} has no more pictures that differ from those you have seen; "
                "come back when the animals have moved",
            )
        return choice.frames[0][0].captured_at

    def open(self, camera: Camera, moment: Micros) -> pb.GetCorrectionResponse:
        image, saved = self.image(camera, moment), self.corrections.marks(camera, moment)
        marks = self._draft(camera, moment, Picture.open(image).size) if saved is None else saved
        correction = pb.Correction(
            camera=camera.resource,
            capture_time=timestamp(moment),
            marks=[pb.Mark(x1=x1, y1=y1, x2=x2, y2=y2) for x1, y1, x2, y2 in marks],
            revision=revision_of(saved),
        )
        return pb.GetCorrectionResponse(
            correction=correction, species=SPECIES[camera.species], image=image
        )

    def image(self, camera: Camera, moment: Micros) -> bytes:
        if copy := self.corrections.picture(camera, moment):
            return copy
        with self.corrections.database.read() as connection:
            frame = _frame(connection, camera, moment)
        if not (image := self.corrections.objects.get(frame.key)):
            raise ServiceError("NOT_FOUND", "that frame's picture is no longer kept")
        return image

    def _draft(self, camera: Camera, moment: Micros, size: Size) -> list[Box]:
        with self.corrections.database.read() as connection:
            outcome = find_outcome(connection, _frame(connection, camera, moment))
        marks = unpack(outcome.marks) if outcome and outcome.marks else None
        if marks is None or marks.species != camera.species:
            return []
        boxes = (marks.boxes(size) / np.tile(size, 2)).clip(0, 1).round(5)
        return [(x1, y1, x2, y2) for x1, y1, x2, y2 in boxes.tolist()]


def _frame(connection: Connection, camera: Camera, moment: Micros) -> Frame:
    frame = frame_at_or_before(connection, camera.target.camera_id, moment)
    if frame is None or frame.captured_at != moment:
        raise ServiceError("NOT_FOUND", "the camera has no frame at that time")
    return frame
