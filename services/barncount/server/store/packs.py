"""Old frames are kept packed: the rows of one camera and hour become one small blob.

A frame is wholly in rows or wholly in a pack, with all its results and counts. Unpacking gives
exactly the rows that were packed. A late frame gets a pack of its own, beside its hour's others.
"""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from typing import Any, Self, TypeAlias

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, text, update

from barncount.domain.times import HOUR, SECOND, Micros, to_datetime
from barncount.server.store.bulk import among, insert_rows
from barncount.server.store.database import lock
from barncount.server.store.schema.farms import pens, views
from barncount.server.store.schema.frames import counts, frames, packs, results, view_packs

Row: TypeAlias = dict[str, Any]
_STEPWISE = ("id", "frame_id", "captured_at", "arrived_at", "still_since")
"""Columns that are stored as the steps from each row to the next, which are small numbers."""
_COLUMNS = msgspec.msgpack.Decoder(dict[str, msgspec.Raw])
PACK = (packs.c.camera_id, packs.c.hour, packs.c.id, packs.c.arrived_at, packs.c.content)
"""What to select for `Pack.of`."""


@dataclass(frozen=True)
class Pack:
    camera_id: int
    hour: Micros
    id: int
    has_pictures: bool
    _columns: Mapping[str, msgspec.Raw]

    @classmethod
    def of(cls, row: Any) -> Self:
        columns = _COLUMNS.decode(zlib.decompress(row.content))
        return cls(row.camera_id, row.hour, row.id, row.arrived_at is not None, columns)

    def columns(self, table: Table, *keys: str) -> Iterator[tuple[Any, ...]]:
        """These values of each row."""
        return zip(*(self._column(table, key) for key in keys), strict=True)

    def rows(self, table: Table) -> list[Row]:
        """Results come without their marks."""
        keys = [column.key for column in table.c if f"{column.key} {table.name}" in self._columns]
        return [dict(zip(keys, row, strict=True)) for row in self.columns(table, *keys)]

    def results_with_marks(self, connection: Connection) -> list[Row]:
        rows, stored = self.rows(results), connection.scalar(select(packs.c.marks).where(self.key))
        marks = msgspec.msgpack.decode(stored) if stored else [None] * len(rows)
        return [row | {"marks": own} for row, own in zip(rows, marks, strict=True)]

    @property
    def key(self) -> ColumnElement[bool]:
        in_hour = (packs.c.camera_id == self.camera_id) & (packs.c.hour == self.hour)
        return in_hour & (packs.c.id == self.id)

    def _column(self, table: Table, key: str) -> list[Any]:
        values: list[Any] = msgspec.msgpack.decode(self._columns[f"{key} {table.name}"])
        if key == "has_picture" and not self.has_pictures:
            return [False] * len(values)
        return list(accumulate(values)) if key in _STEPWISE else values


def hour_of(moment: Any) -> Any:
    """The start of its hour in UTC, for a time or a column of times."""
    return moment - moment % HOUR


def hours_where(
    connection: Connection,
    table: Table,
    conditions: Sequence[ColumnElement[bool]],
    first: Micros,
    last: Micros,
    newest_first: bool,
) -> Iterator[tuple[Micros, Micros]]:
    """The part of that span in each hour that has a row, looked up only when it is asked for."""
    hour, first = table.c.hour, max(first, 0)
    query = select(hour).where(*conditions).order_by(hour.desc() if newest_first else hour).limit(1)
    while first <= last:
        if (found := connection.scalar(query.where(hour.between(hour_of(first), last)))) is None:
            return
        yield max(first, found), min(last, found + HOUR - 1)
        first, last = (first, found - 1) if newest_first else (found + HOUR, last)


def packs_of_hour(connection: Connection, camera_id: int, moment: Micros) -> list[Pack]:
    query = select(*PACK).filter_by(camera_id=camera_id, hour=hour_of(moment))
    return [Pack.of(row) for row in connection.execute(query)]


def packed_frames(
    connection: Connection,
    camera_id: int,
    first: Micros,
    last: Micros,
    newest_first: bool = False,
    with_pictures: bool = False,
) -> Iterator[Row]:
    own = [packs.c.camera_id == camera_id]
    own += [packs.c.arrived_at.is_not(None)] if with_pictures else []
    for start, end in hours_where(connection, packs, own, first, last, newest_first):
        rows = (
            row
            for pack in packs_of_hour(connection, camera_id, start)
            for row in pack.rows(frames)
            if start <= row["captured_at"] <= end and (row["has_picture"] or not with_pictures)
        )
        yield from sorted(rows, key=lambda row: row["captured_at"], reverse=newest_first)


def count_packed(connection: Connection, camera_id: int, start: Micros, end: Micros) -> int:
    """Only the hours at the two ends are opened."""
    edges = {hour_of(start), hour_of(end - 1)}
    inner = packs.c.hour.between(min(edges) + 1, max(edges) - 1)
    total = connection.scalar(
        select(func.sum(packs.c.frames)).filter_by(camera_id=camera_id).where(inner)
    )
    opened = (pack for hour in edges for pack in packs_of_hour(connection, camera_id, hour))
    times = (moment for pack in opened for (moment,) in pack.columns(frames, "captured_at"))
    return int(total or 0) + sum(start <= moment < end for moment in times)


def lock_camera(connection: Connection, camera_id: int) -> None:
    """Hold it to choose frames and pack them, or to unpack frames and count on their rows."""
    lock(connection, f"packs of {camera_id}")


def pack(connection: Connection, camera_id: int, frame_ids: Sequence[int]) -> None:
    """They must be of one hour, and have their results."""

    def take(table: Table, id_key: str, *narrower: ColumnElement[bool]) -> list[Row]:
        taking = delete(table).where(among(table.c[id_key]), *narrower).returning(*table.c)
        rows, keys = connection.execute(taking, {"ids": frame_ids}), table.c.keys()
        return [dict(zip(keys, row, strict=True)) for row in rows]

    pen_ids = _lock_pens(connection, camera_id)
    own = sorted(take(frames, "id"), key=lambda row: row["captured_at"])
    first, last = own[0]["captured_at"], own[-1]["captured_at"]
    near = counts.c.pen_id.in_(pen_ids), counts.c.captured_at.between(first, last)
    rows = {results: take(results, "frame_id"), counts: take(counts, "frame_id", *near)}
    places = {row["id"]: place for place, row in enumerate(own)}
    for parts in rows.values():
        parts.sort(key=lambda row: (row["pass_id"], row.get("view_id"), places[row["frame_id"]]))

    key = {"camera_id": camera_id, "hour": hour_of(first), "id": min(frame_ids)}
    arrived_at = max((row["arrived_at"] for row in own if row["has_picture"]), default=None)
    marks = [row["marks"] for row in rows[results]]
    _make_partition(connection, first)
    connection.execute(
        insert(packs),
        {
            **key,
            "frames": len(own),
            "arrived_at": arrived_at,
            "content": _encode({frames: own, **rows}),
            "marks": msgspec.msgpack.encode(marks) if any(marks) else None,
        },
    )
    insert_rows(
        connection, view_packs, [key | view for view in _views(rows[results], rows[counts])]
    )


def unpack_next(connection: Connection, camera_id: int, start: Micros, end: Micros) -> Micros:
    """Unpack the hour of `start`. Returns the time until which all the span's frames are rows."""
    own = [packs.c.camera_id == camera_id]
    if not (hour := next(hours_where(connection, packs, own, start, end - 1, False), None)):
        return end
    if hour[0] > start:
        return hour[0]
    _lock_pens(connection, camera_id)
    for each in packs_of_hour(connection, camera_id, start):
        insert_rows(connection, frames, each.rows(frames))
        insert_rows(connection, results, each.results_with_marks(connection))
        insert_rows(connection, counts, each.rows(counts))
        remove(connection, each)
    return hour[1] + 1


def remove(connection: Connection, old: Pack) -> None:
    links = delete(view_packs).filter_by(hour=old.hour, id=old.id)
    pen_ids = {pen_id for (pen_id,) in old.columns(counts, "pen_id")}
    connection.execute(links.where(view_packs.c.pen_id.in_(pen_ids)))
    connection.execute(delete(packs).where(old.key))


def drop_pictures(connection: Connection, expired: Pack) -> None:
    connection.execute(update(packs).where(expired.key).values(arrived_at=None, marks=None))


def _lock_pens(connection: Connection, camera_id: int) -> list[int]:
    """As a rollup does, so that it never sees counts in both places, or in neither."""
    viewed = select(views.c.pen_id).filter_by(camera_id=camera_id)
    own = select(pens.c.id).where(pens.c.id.in_(viewed))
    return list(connection.scalars(own.order_by(pens.c.id).with_for_update(key_share=True)))


def _views(results: Sequence[Row], counts: Sequence[Row]) -> Iterator[Row]:
    passes = Counter(row["frame_id"] for row in results)
    for pen_id, view_id in {(row["pen_id"], row["view_id"]) for row in counts}:
        usable = Counter(
            (row["captured_at"], row["frame_id"])
            for row in counts
            if row["view_id"] == view_id and row["animals"] is not None
        )
        last = max(usable, default=None)
        yield {
            "pen_id": pen_id,
            "view_id": view_id,
            "last_usable": last and last[0],
            "is_certain": last is None or usable[last] == passes[last[1]],
        }


def _encode(tables: Mapping[Table, Sequence[Row]]) -> bytes:
    columns = {}
    for table, rows in tables.items():
        for key in set(table.c.keys()) - {"marks"}:
            values = [row[key] for row in rows]
            steps = (after - before for before, after in pairwise([0, *values]))
            columns[f"{key} {table.name}"] = list(steps) if key in _STEPWISE else values
    # Columns that repeat one another come close together, where zlib notices it.
    order = sorted(columns, key=lambda name: (not name.startswith(_STEPWISE), name))
    return zlib.compress(msgspec.msgpack.encode({name: columns[name] for name in order}))


def _make_partition(connection: Connection, moment: Micros) -> None:
    """One for each year, as a table of PostgreSQL ends at 32 TB."""
    year = to_datetime(moment).year
    name = f"packs_{year}"
    is_missing = select(func.to_regclass(name).is_(None))
    if connection.dialect.name != "sqlite" and connection.scalar(is_missing):
        start, end = (
            int(datetime(y, 1, 1, tzinfo=UTC).timestamp()) * SECOND for y in (year, year + 1)
        )
        # In two steps, as one would stop every reader of packs while a backup runs.
        connection.execute(text(f"CREATE TABLE {name} (LIKE packs INCLUDING STORAGE)"))
        bounds = f"FOR VALUES FROM ({start}) TO ({end})"
        connection.execute(text(f"ALTER TABLE packs ATTACH PARTITION {name} {bounds}"))
