"""Whether each camera shows its usual view, and the reference pictures of that view."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from sqlalchemy import Connection, bindparam, delete, select, update

from barncount.domain.sight import Reference, References, Sight
from barncount.domain.times import MAX_AHEAD, now
from barncount.server.store.bulk import Insert, among, insert_rows
from barncount.server.store.schema.farms import cameras
from barncount.server.store.schema.trust import reference_pictures, sights
from barncount.vision.alignment import Glimpse, Motion

_STORED = [column.name for column in sights.c if column is not sights.c.motion]
_SIGHTS = (
    select(cameras.c.id, cameras.c.handheld, sights)
    .outerjoin_from(cameras, sights, sights.c.camera_id == cameras.c.id)
    .where(among(cameras.c.id))
)


def sights_of(connection: Connection, camera_ids: Collection[int]) -> dict[int, Sight]:
    found = {}
    for row in connection.execute(_SIGHTS, {"ids": camera_ids}):
        if row.handheld or row.camera_id is None:
            found[row.id] = Sight(row.id, is_watched=not row.handheld)
        else:
            motion = row.motion and Motion(np.array(row.motion[0]), row.motion[1])
            found[row.id] = Sight(**{name: getattr(row, name) for name in _STORED}, motion=motion)
    return found


def references_of(connection: Connection, camera_ids: Collection[int]) -> dict[int, References]:
    found: dict[int, References] = defaultdict(dict)
    query = select(reference_pictures).where(reference_pictures.c.camera_id.in_(camera_ids))
    for camera, in_colour, taken_at, picture in connection.execute(query):
        found[camera][in_colour] = Reference(taken_at, Glimpse.unpack(picture, in_colour))
    return found


def save_sights(
    connection: Connection, changed: Iterable[Sight], references: Mapping[int, References]
) -> None:
    """Each camera keeps the sight of its newest frame, in whatever order they are counted."""
    # Sorted by camera, so that two writers lock their rows in the same order.
    rows = [
        {name: getattr(sight, name) for name in _STORED}
        | {"motion": sight.motion and (sight.motion.matrix.tolist(), sight.motion.distance)}
        for sight in sorted(changed, key=lambda sight: sight.camera_id)
    ]
    insert_rows(connection, sights, rows, _if_as_new, latest=now() + MAX_AHEAD)
    pictures = [
        {"camera_id": camera, "in_colour": in_colour, "taken_at": at, "picture": glimpse.pack()}
        for camera, own in sorted(references.items())
        for in_colour, (at, glimpse) in own.items()
    ]
    insert_rows(connection, reference_pictures, pictures, _or_replace)


def _if_as_new(new: Insert) -> Insert:
    is_as_new = ~sights.c.checked_at.between(new.excluded.checked_at + 1, bindparam("latest"))
    fields = dict(new.excluded.items())
    return new.on_conflict_do_update(index_elements=["camera_id"], set_=fields, where=is_as_new)


def _or_replace(new: Insert) -> Insert:
    key, fields = reference_pictures.primary_key, dict(new.excluded.items())
    return new.on_conflict_do_update(index_elements=key, set_=fields)


def accept_view(connection: Connection, sight: Sight) -> None:
    """The camera's next frame becomes its reference."""
    ended = {"astray_until": sight.checked_at + 1, "clarity": 0, "steady_at": -1}
    connection.execute(update(sights).filter_by(camera_id=sight.camera_id).values(ended))
    connection.execute(delete(reference_pictures).filter_by(camera_id=sight.camera_id))


def forget_views(connection: Connection, camera_ids: Collection[int]) -> None:
    for table in (sights, reference_pictures):
        connection.execute(delete(table).where(table.c.camera_id.in_(camera_ids)))
