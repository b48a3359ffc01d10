"""The picture behind a count."""

from typing import Literal, TypeAlias

from barncount.common.errors import ServiceError
from barncount.domain.times import Micros
from barncount.inference.marks import unpack
from barncount.inference.overlay import caption_of, draw_count
from barncount.server.store.database import Database
from barncount.server.store.frames import frame_at_or_before
from barncount.server.store.lookup import find_camera, pens_where, view_revisions
from barncount.server.store.objects import Objects
from barncount.server.store.opinions import shown_outcome
from barncount.server.store.results import animals_by_view, find_outcome
from barncount.server.store.schema.farms import pens
from barncount.vision.picture import Picture, encode_jpeg
from barncount.vision.zones import Zone

Drawn: TypeAlias = Literal["count", "second opinion"] | None


def find_picture(
    database: Database, objects: Objects, camera: tuple[str, str], moment: Micros, drawn: Drawn
) -> bytes:
    with database.read() as connection:
        frame = frame_at_or_before(connection, find_camera(connection, *camera).id, moment)
    if frame is None or frame.captured_at != moment:
        raise ServiceError("NOT_FOUND", "the camera has no frame at that time")
    image = objects.get(frame.key) if frame.has_picture else None
    if image is None:
        raise ServiceError("NOT_FOUND", "that frame's picture is no longer kept")
    if not drawn:
        return image

    with database.read() as connection:
        outcome = find_outcome(connection, frame)
        revisions = view_revisions(connection, "camera", [frame.camera_id])[frame.camera_id]
        pen_ids = {view.pen_id for view in revisions}
        names = {pen.id: pen.name for pen in pens_where(connection, pens.c.id.in_(pen_ids))}
        animals = animals_by_view(connection, frame, pen_ids)
        if drawn == "second opinion":
            if not (outcome := shown_outcome(connection, frame)):
                raise ServiceError("NOT_FOUND", "that frame's second opinion is not kept")
            animals = {view_id: share.animals for view_id, share in outcome.by_view.items()}
    if outcome is None or outcome.status == "set_aside":
        raise ServiceError("FAILED_PRECONDITION", "that frame has no result to draw")
    zones = [
        (Zone(names[view.pen_id], view.zone), f"{names[view.pen_id]}: {animals[view.id]}")
        for view in revisions
        if view.zone and animals.get(view.id) is not None
    ]
    marks = unpack(outcome.marks) if outcome.marks else None
    species = marks.species if marks else "animal"
    caption = caption_of(outcome.count, species, outcome.reason, outcome.low, outcome.high)
    return encode_jpeg(draw_count(Picture.open(image), caption, marks, zones))
