"""Sharing the cameras among the ingestion replicas."""

import math
from dataclasses import dataclass

from sqlalchemy import Connection, delete, exists, func, select, update

from barncount.domain.times import FOREVER, Micros, now
from barncount.server.store.bulk import among
from barncount.server.store.database import upsert
from barncount.server.store.deadlines import is_due
from barncount.server.store.schema.farms import cameras, farms, views
from barncount.server.store.schema.frames import pullers


@dataclass(frozen=True)
class PulledCamera:
    id: int
    farm: str
    name: str
    sealed_url: str
    every_seconds: float


_pulled = cameras.c.sealed_url.is_not(None) & exists().where(
    views.c.camera_id == cameras.c.id, views.c.until == FOREVER
)


def renew(connection: Connection, puller: str, duration: Micros) -> dict[str, int]:
    """Returns each live replica's `changes`. While they stay the same, so does every share."""
    lease = {"leased_until": now() + duration}
    renewal = upsert(connection, pullers).values(name=puller, **lease)
    connection.execute(renewal.on_conflict_do_update(index_elements=["name"], set_=lease))
    connection.execute(delete(pullers).where(is_due(pullers.c.leased_until)))
    return {row.name: row.changes for row in connection.execute(select(pullers))}


def note_change(connection: Connection, puller: str) -> None:
    connection.execute(update(pullers).filter_by(name=puller).values(changes=pullers.c.changes + 1))


def is_first(connection: Connection, puller: str) -> bool:
    """By name, among the live replicas. It only reads, so that it works on a full disk."""
    before = exists().where(pullers.c.name < puller, ~is_due(pullers.c.leased_until))
    return not connection.scalar(select(before))


def take_share(connection: Connection, puller: str, duration: Micros) -> list[PulledCamera]:
    """Renew this replica's lease, and take or give up cameras until it has an even share."""
    replicas = len(renew(connection, puller, duration)) or 1
    total = connection.scalar(select(func.count()).select_from(cameras).where(_pulled)) or 0
    share = math.ceil(total / replicas)

    candidates = select(cameras.c.id).where(_pulled).order_by(cameras.c.id)
    held = list(connection.scalars(candidates.where(cameras.c.puller == puller).limit(share)))
    surplus = (cameras.c.puller == puller) & ~among(cameras.c.id)
    connection.execute(update(cameras).where(surplus).values(puller=None), {"ids": held})
    free = candidates.where(func.coalesce(cameras.c.puller, "").not_in(select(pullers.c.name)))
    taken = list(
        connection.scalars(free.limit(share - len(held)).with_for_update(skip_locked=True))
    )
    connection.execute(
        update(cameras).where(among(cameras.c.id)).values(puller=puller), {"ids": taken}
    )

    query = select(
        cameras.c.id, farms.c.name, cameras.c.name, cameras.c.sealed_url, cameras.c.every_seconds
    )
    rows = connection.execute(query.join(farms).where(cameras.c.puller == puller, _pulled))
    return [PulledCamera(*row) for row in rows]


def leave(connection: Connection, puller: str) -> None:
    connection.execute(delete(pullers).filter_by(name=puller))


def report_fault(connection: Connection, camera: PulledCamera, fault: str | None) -> None:
    """Ignored once the camera has another address."""
    same = update(cameras).filter_by(id=camera.id, sealed_url=camera.sealed_url)
    connection.execute(same.values(fault=fault))
