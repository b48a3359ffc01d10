"""Check a batch's frames against their cameras' usual views, before its results are written."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection

from barncount.domain.sight import References, Sight
from barncount.server.store.alerts import check_soon
from barncount.server.store.database import Database
from barncount.server.store.frames import Frame
from barncount.server.store.lookup import farm_ids_of
from barncount.server.store.sights import references_of, save_sights, sights_of
from barncount.vision.alignment import Glimpse


class Seen(NamedTuple):
    frame: Frame
    glimpse: Glimpse
    animals: int


@dataclass
class Report:
    sights: dict[int, Sight] = field(default_factory=dict)
    astray: set[int] = field(default_factory=set)
    """The ids of the frames that showed another view."""
    references: dict[int, References] = field(default_factory=dict)
    """Only the new ones."""
    turned: set[int] = field(default_factory=set)
    """The cameras that have become moved, or have come back."""

    def save(self, connection: Connection) -> None:
        save_sights(connection, self.sights.values(), self.references)
        if self.turned:
            for farm_id in sorted(set(farm_ids_of(connection, self.turned).values())):
                check_soon(connection, farm_id)


def wants_glimpses(sights: Mapping[int, Sight], frames: Sequence[Frame]) -> set[int]:
    """The cameras with a frame that is due. If it is astray, those after it are checked too."""
    return {f.camera_id for f in frames if sights[f.camera_id].is_due(f.captured_at)}


class Lookout:
    def __init__(self, database: Database, threads: int) -> None:
        self._database, self._lock = database, threading.Lock()
        self._threads = ThreadPoolExecutor(threads, "lookout")

    @contextmanager
    def checking(self, seen: Sequence[Seen]) -> Iterator[Report]:
        """Save the report within this, as the next batch may go on from it."""
        if not seen:
            yield Report()
            return
        by_camera = defaultdict(list)
        for each in sorted(seen, key=lambda each: each.frame.captured_at):
            by_camera[each.frame.camera_id].append(each)
        with self._lock:
            with self._database.read() as connection:
                sights = sights_of(connection, by_camera)
                references = references_of(connection, by_camera)
            report = Report()
            follows = [
                self._threads.submit(_follow, sights[camera], references[camera], own, report)
                for camera, own in by_camera.items()
            ]
            for follow in follows:
                follow.result()
            yield report


def _follow(before: Sight, stored: References, seen: Sequence[Seen], report: Report) -> None:
    sight, references, camera = before, dict(stored), before.camera_id
    for frame, glimpse, animals in seen:
        if sight.is_due(frame.captured_at):
            sight = sight.after(frame.captured_at, glimpse, animals, references)
        if sight.withholds(frame.captured_at):
            report.astray.add(frame.id)
    if sight != before:
        report.sights[camera] = sight
        report.references[camera] = {k: v for k, v in references.items() if v is not stored.get(k)}
    if sight.is_moved != before.is_moved:
        report.turned.add(camera)
