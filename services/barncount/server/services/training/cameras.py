"""The cameras that a farm, a pen or a camera's own name stands for."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.domain.species import Species
from barncount.domain.times import FOREVER
from barncount.server.store.lookup import find_camera, find_farm, find_pen
from barncount.server.store.promotions import Target
from barncount.server.store.schema.farms import cameras, farms, views


@dataclass(frozen=True)
class Camera:
    farm: str
    name: str
    species: Species
    target: Target
    filed_as: str
    """Stays the same when the camera is renamed."""

    @property
    def resource(self) -> str:
        return names.camera_name(self.farm, self.name)


def cameras_of_farm(connection: Connection, farm_id: int, **view: int) -> list[Camera]:
    """Those that view a pen now, by name. `view` narrows it to a `pen_id` or a `camera_id`."""
    query = (
        select(farms.c.name, cameras.c.name, views.c.species, cameras.c.id)
        .add_columns(func.coalesce(cameras.c.filed_as, cameras.c.name))
        .select_from(views.join(cameras).join(farms))
        .where(farms.c.id == farm_id, views.c.until == FOREVER)
        .where(*(views.c[column] == value for column, value in view.items()))
    )
    rows = sorted(set(connection.execute(query).tuples()))
    return [
        Camera(farm, name, kind, Target(farm_id, own), filed_as)
        for farm, name, kind, own, filed_as in rows
    ]


def cameras_in(connection: Connection, grant: Grant, scope: str) -> list[Camera]:
    farm, kind, name = grant.scope(scope, "pen", "camera")
    farm_id = find_farm(connection, farm).id
    if kind == "pen":
        return cameras_of_farm(connection, farm_id, pen_id=find_pen(connection, farm, name).id)
    if kind == "camera":
        camera_id = find_camera(connection, farm, name).id
        return cameras_of_farm(connection, farm_id, camera_id=camera_id)
    return cameras_of_farm(connection, farm_id)


def one_camera(connection: Connection, grant: Grant, resource: str) -> Camera:
    grant.child(resource, "camera")
    if not (found := cameras_in(connection, grant, resource)):
        raise ServiceError("FAILED_PRECONDITION", f"{resource} views no pen")
    return found[0]
