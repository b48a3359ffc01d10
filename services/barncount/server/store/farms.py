"""A farm's description, read from its rows and written back to them."""

import uuid
from dataclasses import asdict, fields
from typing import Any, Literal

from sqlalchemy import Connection, Table, func, insert, select, update

from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.names import child_name
from barncount.domain.times import FOREVER, find_zone, now
from barncount.domain.views import ViewRevision
from barncount.server.store.alerts import check_soon
from barncount.server.store.book import add_entry, settle
from barncount.server.store.database import upsert
from barncount.server.store.hours import redo_hours
from barncount.server.store.lookup import FarmRow, find_farm, pens_of_farm, view_revisions
from barncount.server.store.schema.alerts import alerts
from barncount.server.store.schema.farms import cameras, farms, pens, views
from barncount.server.store.sights import forget_views
from barncount.server.store.vault import Vault

UNREADABLE_URL = "unreadable://"
"""Stands for an address that another key sealed, so that it is kept until it is replaced."""


def lock_farm(connection: Connection, name: str) -> bool:
    """Hold off other edits until the transaction ends. Returns whether the farm existed."""
    create = upsert(connection, farms).values(name=name, time_zone="UTC").on_conflict_do_nothing()
    created = connection.scalar(create.returning(farms.c.id))
    connection.execute(select(farms.c.id).where(farms.c.name == name).with_for_update())
    return created is None


def load_farm(connection: Connection, name: str, vault: Vault) -> Farm:
    row = find_farm(connection, name)
    pen_rows = {pen.id: pen for pen in pens_of_farm(connection, row)}
    camera_rows = connection.execute(
        select(cameras).where(cameras.c.farm_id == row.id, ~cameras.c.removed).order_by("id")
    ).all()
    revisions = view_revisions(connection, "camera", [camera.id for camera in camera_rows])
    farm = Farm(name, row.time_zone)
    for pen in pen_rows.values():
        farm.pens[pen.name] = Pen(*(getattr(pen, each.name) for each in fields(Pen)))
    for camera in camera_rows:
        current = tuple(
            View(pen_rows[view.pen_id].name, view.zone, view.floor, view.floor_area_m2)
            for view in revisions[camera.id]
            if view.until == FOREVER and view.pen_id in pen_rows
        )
        url = (vault.open(camera.sealed_url) or UNREADABLE_URL) if camera.sealed_url else ""
        rectangle = next((v.rectangle for v in revisions[camera.id] if v.until == FOREVER), None)
        farm.cameras[camera.name] = Camera(
            current, url, camera.every_seconds, bool(camera.handheld), rectangle
        )
    return farm


def save_farm(
    connection: Connection,
    old: Farm,
    new: Farm,
    vault: Vault,
    renewed: str | None = None,
    who: str = "",
) -> None:
    """The views of the camera `renewed` start a new revision even if they are as they were."""
    farm_id, moment = find_farm(connection, new.name).id, now()
    if new.time_zone != old.time_zone:
        connection.execute(update(farms).filter_by(id=farm_id).values(time_zone=new.time_zone))
        redo_hours(connection, farm_id, find_zone(new.time_zone))
    for name in old.pens.keys() - new.pens.keys():
        connection.execute(update(pens).filter_by(farm_id=farm_id, name=name).values(removed=True))
    for name, pen in new.pens.items():
        if pen != old.pens.get(name):
            _put(connection, pens, farm_id, name, asdict(pen))
    for name in old.cameras | new.cameras:
        camera, before = new.cameras.get(name, Camera(url="")), old.cameras.get(name)
        values: dict[str, Any] = {
            "every_seconds": camera.every_seconds,
            "handheld": camera.handheld,
        }
        if before is None or camera.url != before.url:
            values |= {"sealed_url": vault.seal(camera.url) if camera.url else None, "fault": None}
        if camera != before or name not in new.cameras:
            values["removed"] = name not in new.cameras
            filed_as = None if before else _unused_filing_name(connection, farm_id, name)
            _put(connection, cameras, farm_id, name, values, revision=0, filed_as=filed_as)

    pen_ids, camera_ids = (_ids(connection, table, farm_id) for table in (pens, cameras))
    for name, pen in new.pens.items():
        if pen.expected_count != (old.pens[name].expected_count if name in old.pens else None):
            add_entry(connection, pen_ids[name], moment, "stated", pen.expected_count, who=who)
            settle(connection, pen_ids[name])
    check_soon(connection, farm_id)
    forget_views(
        connection, [camera_ids[n] for n, camera in new.cameras.items() if camera.handheld]
    )
    revisions = view_revisions(connection, "camera", camera_ids.values())
    for name, camera_id in camera_ids.items():
        wanted = [
            _columns(view, pen_ids[view.pen], new.pens[view.pen])
            | {"rectangle": new.cameras[name].rectangle}
            for view in new.cameras.get(name, Camera()).views
        ]
        _revise_views(connection, camera_id, revisions[camera_id], wanted, moment, name == renewed)


def rename(
    connection: Connection, farm: FarmRow, kind: Literal["pen", "camera"], old: str, new: str
) -> None:
    """Under the farm's lock. A removed one that has the new name is renamed out of the way."""
    table = pens if kind == "pen" else cameras
    ids = _ids(connection, table, farm.id)
    moves = [(new, f"{new[:40]} (removed {ids[new]})")] if new in ids else []
    for before, after in [*moves, (old, new)]:
        values: dict[str, object] = {"name": after}
        if kind == "camera":
            values["filed_as"] = func.coalesce(cameras.c.filed_as, before)
        connection.execute(update(table).filter_by(id=ids[before]).values(values))
        subject, renamed = (child_name(farm.name, kind, name) for name in (before, after))
        connection.execute(
            update(alerts).filter_by(farm_id=farm.id, subject=subject).values(subject=renamed)
        )
    check_soon(connection, farm.id)


def _unused_filing_name(connection: Connection, farm_id: int, name: str) -> str | None:
    """A new camera must not find the corrections of a renamed one that once had its name."""
    taken = connection.scalar(select(cameras.c.id).filter_by(farm_id=farm_id, filed_as=name))
    return uuid.uuid4().hex if taken else None


def _put(
    connection: Connection,
    table: Table,
    farm_id: int,
    name: str,
    values: dict[str, Any],
    **at_first: object,
) -> None:
    """A name that was removed comes back with its id, and so with its history."""
    values = {"removed": False, **values}
    statement = upsert(connection, table).values(farm_id=farm_id, name=name, **values, **at_first)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["farm_id", "name"], set_=values)
    )


def _ids(connection: Connection, table: Table, farm_id: int) -> dict[str, int]:
    rows = connection.execute(select(table.c.name, table.c.id).filter_by(farm_id=farm_id))
    return {row.name: row.id for row in rows}


def _columns(view: View, pen_id: int, pen: Pen) -> dict[str, Any]:
    return {
        "pen_id": pen_id,
        "species": pen.species,
        "zone": view.zone,
        "floor": view.floor,
        "floor_area_m2": view.floor_area_m2,
        "pen_area_m2": pen.floor_area_m2 if view.floor_area_m2 else None,
    }


def _revise_views(
    connection: Connection,
    camera_id: int,
    revisions: list[ViewRevision],
    wanted: list[dict[str, Any]],
    moment: int,
    renew: bool,
) -> None:
    current = [view for view in revisions if view.until == FOREVER]
    added = [each for each in wanted if not any(_matches(view, each) for view in current)]
    ended = [view for view in current if not any(_matches(view, each) for each in wanted)]
    if renew:
        added, ended = wanted, current
    if not added and not ended:
        return
    bump = update(cameras).filter_by(id=camera_id).values(revision=cameras.c.revision + 1)
    revision = connection.scalar(bump.returning(cameras.c.revision))
    for view in ended:
        # A view that gains a floor's name, as a second camera arrives, saw that floor all along.
        named = (each["floor"] for each in added if _matches(view, each | {"floor": ""}))
        ending = {"until": moment, "floor": next(named, view.floor)}
        connection.execute(update(views).filter_by(id=view.id).values(ending))
    for each in added:
        span = {"since": moment, "until": FOREVER}
        connection.execute(
            insert(views).values(camera_id=camera_id, revision=revision, **each, **span)
        )


def _matches(view: ViewRevision, columns: dict[str, Any]) -> bool:
    return all(getattr(view, name) == value for name, value in columns.items())
