"""Farms, pens, cameras and views, by name and by id."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, bindparam, select

from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.alerts import Bias
from barncount.domain.farm import Pen
from barncount.domain.pauses import Pause
from barncount.domain.times import Micros
from barncount.domain.views import ViewRevision
from barncount.server.store.bulk import among
from barncount.server.store.schema.farms import cameras, farms, pens, views
from barncount.vision.floor import Rectangle


@dataclass(frozen=True)
class FarmRow:
    id: int
    name: str
    time_zone: str


@dataclass(frozen=True, kw_only=True)
class PenRow(Pen):
    id: int
    name: str
    removed: bool
    booked: int | None
    by_hand: int | None
    by_camera: int | None
    hand_counted_at: Micros | None
    paused_since: Micros | None
    paused_until: Micros | None
    farm: str
    time_zone: str

    @property
    def bias(self) -> Bias | None:
        if self.by_hand is None or self.by_camera is None:
            return None
        return Bias(self.by_hand, self.by_camera, self.hand_counted_at or 0)

    @property
    def pause(self) -> Pause:
        return Pause(self.paused_since or 0, self.paused_until or 0)


@dataclass(frozen=True)
class CameraRow:
    id: int
    farm_id: int
    removed: bool
    time_zone: str


_CAMERA = (
    select(cameras.c.id, cameras.c.farm_id, cameras.c.removed, farms.c.time_zone)
    .join(farms)
    .where(farms.c.name == bindparam("farm"), cameras.c.name == bindparam("camera"))
)
_PENS = select(
    *(column for column in pens.c if column is not pens.c.farm_id),
    farms.c.name.label("farm"),
    farms.c.time_zone,
).join(farms)
_VIEWS = {
    owner: select(views).where(among(views.c[f"{owner}_id"])).order_by(views.c.id)
    for owner in ("camera", "pen")
}


def find_farm(connection: Connection, farm: str) -> FarmRow:
    row = connection.execute(select(farms).where(farms.c.name == farm)).first()
    if row is None:
        raise not_found(names.farm_name(farm))
    return FarmRow(*row)


def farms_after(
    connection: Connection, only: Collection[str] | None, after: str, limit: int
) -> list[FarmRow]:
    query = select(farms).where(farms.c.name > after).order_by(farms.c.name).limit(limit)
    rows = connection.execute(query if only is None else query.where(farms.c.name.in_(only)))
    return [FarmRow(*row) for row in rows]


def find_camera(connection: Connection, farm: str, camera: str) -> CameraRow:
    """A removed one too."""
    row = connection.execute(_CAMERA, {"farm": farm, "camera": camera}).first()
    if row is None:
        raise not_found(names.camera_name(farm, camera))
    return CameraRow(*row)


def camera_names(connection: Connection, farm_id: int) -> dict[int, str]:
    """Removed ones too."""
    rows = connection.execute(select(cameras.c.id, cameras.c.name).filter_by(farm_id=farm_id))
    return {row.id: row.name for row in rows}


def farm_ids_of(connection: Connection, camera_ids: Collection[int]) -> dict[int, int]:
    query = select(cameras.c.id, cameras.c.farm_id).where(among(cameras.c.id))
    return {row.id: row.farm_id for row in connection.execute(query, {"ids": camera_ids})}


def find_pen(connection: Connection, farm: str, pen: str) -> PenRow:
    """A removed one too."""
    found = pens_where(connection, (farms.c.name == farm) & (pens.c.name == pen))
    if not found:
        raise not_found(names.pen_name(farm, pen))
    return found[0]


def pens_of_farm(connection: Connection, farm: FarmRow) -> list[PenRow]:
    return pens_where(connection, (pens.c.farm_id == farm.id) & ~pens.c.removed)


def pens_where(connection: Connection, condition: ColumnElement[bool]) -> list[PenRow]:
    rows = connection.execute(_PENS.where(condition).order_by(pens.c.id))
    return [PenRow(**row) for row in rows.mappings()]


def view_revisions(
    connection: Connection, owner: Literal["camera", "pen"], ids: Collection[int]
) -> dict[int, list[ViewRevision]]:
    """Every revision that these cameras or pens have had."""
    found = defaultdict(list)
    for row in connection.execute(_VIEWS[owner], {"ids": ids}).mappings():
        zone, rectangle = tuple(map(tuple, row["zone"])), row["rectangle"]
        rectangle = rectangle and Rectangle(tuple(map(tuple, rectangle[0])), *rectangle[1:])
        view = ViewRevision(**{**row, "zone": zone, "rectangle": rectangle})
        found[row[f"{owner}_id"]].append(view)
    return found


def not_found(resource: str) -> ServiceError:
    return ServiceError("NOT_FOUND", f"there is no {resource}")
