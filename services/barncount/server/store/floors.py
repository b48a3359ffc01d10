"""Each chicken view's sums by the hour, and its last few minutes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, func, select

from barncount.domain.behaviour import Snapshot, with_snapshot
from barncount.domain.distribution import SHORTEST_GAP, Sums, activity
from barncount.domain.times import Micros, find_zone, hour_start
from barncount.domain.views import ViewRevision, zones_of
from barncount.inference.marks import Density, unpack
from barncount.server.store.counts import PenCounts
from barncount.server.store.database import upsert
from barncount.server.store.frames import Frame, frame_at_or_before
from barncount.server.store.results import Job, Outcome
from barncount.server.store.schema.farms import farms, pens
from barncount.server.store.schema.houses import floor_hours, floor_minutes
from barncount.vision.arrays import Floats
from barncount.vision.floor_grid import COLUMNS, ROWS, Floor

_FIGURES = ("frames", "birds", "rated", "evenness", "pairs", "activity", "mean_weight_kg")
_MAPS = {"grid": "<f4", "peaks": "<f2"}
_SNAPSHOT = "<f2"
Hours = dict[tuple[int, Micros], Sums]
"""By the view's id and the hour's start."""


@dataclass
class _Latest:
    sampled_at: Micros
    density: bytes | None
    minutes: Sequence[Snapshot]


def add_to_floors(connection: Connection, written: Sequence[tuple[Job, Outcome]]) -> None:
    """Call it in the transaction that gives frames their first result, so that none is added twice.

    It takes about one frame in ten seconds, so that a faster camera costs and weighs no more.
    """
    frames = [
        (job, view, outcome.marks)
        for job, outcome in sorted(written, key=lambda each: each[0].frame.captured_at)
        for view in job.views
        if view.species == "chicken" and view.id in outcome.by_view and outcome.marks
    ]
    if not frames:
        return
    latest = _lock(connection, {view.id for _, view, _ in frames})
    taken: list[tuple[ViewRevision, Micros, Sums]] = []
    for job, view, marks in frames:
        own, moment = latest[view.id], job.frame.captured_at
        if abs(moment - own.sampled_at) >= SHORTEST_GAP:
            zone = zones_of(job.views).get(view.id)
            floor = Floor([zone] if zone else [], view.rectangle)
            taken.append((view, moment, _sample(own, moment, unpack(marks).values, floor)))
    if taken:
        _add_to_hours(connection, taken)
        sampled = {view.id for view, *_ in taken}
        _put(connection, floor_minutes, [_row_of(each, latest[each]) for each in sampled])


def read_hours(connection: Connection, *conditions: ColumnElement[bool], maps: bool) -> Hours:
    """Oldest first. Without `maps`, each has only its figures."""
    names = [*_FIGURES, *(_MAPS if maps else ())]
    query = select(*floor_hours.c["view_id", "start", *names]).where(*conditions).order_by("start")
    return {
        (view_id, start): Sums(
            *values[: len(_FIGURES)], *map(_grid, values[len(_FIGURES) :], _MAPS.values())
        )
        for view_id, start, *values in connection.execute(query)
    }


def hour_starts(
    connection: Connection, view_ids: Collection[int], start: Micros, end: Micros, limit: int
) -> Sequence[Micros]:
    query = select(floor_hours.c.start).where(of_views(view_ids, start, end)).distinct()
    return connection.scalars(query.order_by("start").limit(limit)).all()


def last_hour(connection: Connection, view_ids: Collection[int]) -> Micros | None:
    query = select(func.max(floor_hours.c.start)).where(floor_hours.c.view_id.in_(view_ids))
    start: Micros | None = connection.scalar(query)
    return start


def last_counted(
    connection: Connection, view: ViewRevision, start: Micros, end: Micros
) -> Frame | None:
    """Not merely the last frame, which may be dark, or of a camera that has moved."""
    moment = PenCounts(connection, view.pen_id, after=start - 1).newest(end - 1, [view])
    return frame_at_or_before(connection, view.camera_id, moment) if moment else None


def of_views(view_ids: Collection[int], start: Micros, end: Micros) -> ColumnElement[bool]:
    return floor_hours.c.view_id.in_(view_ids) & floor_hours.c.start.between(start, end - 1)


def read_minutes(connection: Connection, view_ids: Collection[int]) -> dict[int, list[Snapshot]]:
    query = select(floor_minutes.c.view_id, floor_minutes.c.minutes)
    rows = connection.execute(query.where(floor_minutes.c.view_id.in_(view_ids)))
    return {view_id: _snapshots(minutes) for view_id, minutes in rows}


def _lock(connection: Connection, view_ids: Collection[int]) -> dict[int, _Latest]:
    """These rows also guard the views' hours. They are sorted, so that no two writers deadlock."""
    new = upsert(connection, floor_minutes).values(
        [{"view_id": view_id, "sampled_at": -SHORTEST_GAP} for view_id in sorted(view_ids)]
    )
    touch = new.on_conflict_do_update(
        index_elements=["view_id"], set_={"sampled_at": floor_minutes.c.sampled_at}
    )
    rows = connection.execute(touch.returning(floor_minutes))
    return {r.view_id: _Latest(r.sampled_at, r.density, _snapshots(r.minutes)) for r in rows}


def _sample(latest: _Latest, moment: Micros, whole: Floats, floor: Floor) -> Sums:
    """The frame becomes the `latest`, even an old one, so that old footage gets an activity too."""
    density = whole.astype(np.float32) * floor.mask(whole.shape)
    moved = None
    if latest.density:
        before = unpack(latest.density).values.astype(np.float32)
        moved = activity(before, density, abs(moment - latest.sampled_at))
    sums = Sums.of_frame(density, floor, moved)
    latest.sampled_at, latest.density = moment, Density(density).pack()
    latest.minutes = with_snapshot(latest.minutes, Snapshot(moment, sums.grid))
    return sums


def _add_to_hours(connection: Connection, taken: list[tuple[ViewRevision, Micros, Sums]]) -> None:
    query = select(pens.c.id, pens.c.mean_weight_kg, farms.c.time_zone).join(farms)
    rows = connection.execute(query.where(pens.c.id.in_({view.pen_id for view, *_ in taken})))
    houses = {row.id: row for row in rows}
    added: Hours = defaultdict(Sums)
    for view, moment, sums in taken:
        house = houses[view.pen_id]
        hour = hour_start(moment, find_zone(house.time_zone))
        added[view.id, hour] += replace(sums, mean_weight_kg=house.mean_weight_kg)
    own = floor_hours.c.view_id.in_({view_id for view_id, _ in added})
    when = floor_hours.c.start.in_({hour for _, hour in added})
    stored = read_hours(connection, own, when, maps=True)
    _put(connection, floor_hours, [*_hour_rows(added, stored)])


def _hour_rows(added: Hours, stored: Hours) -> Iterator[Mapping[str, Any]]:
    for (view_id, start), more in added.items():
        sums = stored.get((view_id, start), Sums()) + more
        figures = {name: getattr(sums, name) for name in _FIGURES}
        maps = {name: getattr(sums, name).astype(kind).tobytes() for name, kind in _MAPS.items()}
        yield {"view_id": view_id, "start": start, **figures, **maps}


def _row_of(view_id: int, latest: _Latest) -> Mapping[str, Any]:
    minutes = [(at, grid.astype(_SNAPSHOT).tobytes()) for at, grid in latest.minutes]
    return vars(latest) | {"view_id": view_id, "minutes": msgspec.msgpack.encode(minutes)}


def _put(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    new = upsert(connection, table)
    fields = dict(new.excluded.items())
    connection.execute(
        new.on_conflict_do_update(index_elements=table.primary_key, set_=fields), rows
    )


def _snapshots(packed: bytes | None) -> list[Snapshot]:
    minutes = msgspec.msgpack.decode(packed) if packed else ()
    return [Snapshot(at, _grid(grid, _SNAPSHOT)) for at, grid in minutes]


def _grid(packed: bytes, kind: str) -> Floats:
    return np.frombuffer(packed, kind).astype(float).reshape(ROWS, COLUMNS)
