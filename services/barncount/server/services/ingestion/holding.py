"""Pulled frames that can't be stored yet wait here, in a bounded amount of memory."""

import logging
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from barncount.cameras.shot import Shot
from barncount.common.background import Loop
from barncount.common.errors import ServiceError
from barncount.domain.names import camera_name
from barncount.domain.times import Micros
from barncount.server.metrics import FRAMES_LOST
from barncount.server.services.ingestion.intake import Intake
from barncount.server.store.database import Database
from barncount.server.store.gaps import Gap, report_gap
from barncount.server.store.leases import PulledCamera

_AT_ONCE = 4  # Of each camera.
_OVERHEAD_BYTES = 4096
_log = logging.getLogger(__name__)


def may_pass(error: BaseException | None) -> bool:
    """Whether the same frame may be taken later."""
    return isinstance(error, ServiceError) and error.code in ("UNAVAILABLE", "RESOURCE_EXHAUSTED")


@dataclass(eq=False)
class _Held:
    shot: Shot
    rank: int
    is_being_stored: bool = False


class Holding:
    """When it is full, the camera that holds the most is thinned, as a gateway's spool is."""

    def __init__(self, database: Database, intake: Intake, max_bytes: int) -> None:
        self._database, self._intake, self._max_bytes = database, intake, max_bytes
        self._held: dict[PulledCamera, list[_Held]] = defaultdict(list)
        self._bytes, self._numbers = Counter[PulledCamera](), Counter[PulledCamera]()
        self._gaps: dict[PulledCamera, Gap] = {}
        self._lock = threading.Lock()
        self.loop = Loop("held frames", self._store_oldest, rest=2)

    def hold(self, camera: PulledCamera, shot: Shot) -> None:
        with self._lock:
            self._numbers[camera] += 1
            # Every second frame has rank 1, every second of the rest rank 2, and so on.
            rank = (self._numbers[camera] & -self._numbers[camera]).bit_length()
            self._held[camera].append(_Held(replace(shot, backfill=True), rank))
            self._bytes[camera] += len(shot.image) + _OVERHEAD_BYTES
            while self._bytes.total() > self._max_bytes:
                ((largest, _),) = self._bytes.most_common(1)
                if not (idle := [each for each in self._held[largest] if not each.is_being_stored]):
                    return
                self._lose(largest, min(idle, key=lambda each: each.rank))

    def give_up(self) -> None:
        """As the process ends, so that the frames that it takes with it show as a gap."""
        with self._lock:
            for camera, frames in [*self._held.items()]:
                for held in [*frames]:
                    self._lose(camera, held)
        self._report_gaps()

    def _store_oldest(self) -> bool:
        with self._lock:
            due = [
                (camera, held) for camera, all_ in self._held.items() for held in all_[:_AT_ONCE]
            ]
            for _, held in due:
                held.is_being_stored = True
        receipts = [
            self._intake.submit(camera.farm, camera.name, held.shot) for camera, held in due
        ]
        errors = [receipt.exception() for receipt in receipts]
        with self._lock:
            for (camera, held), error in zip(due, errors, strict=True):
                held.is_being_stored = False
                if not may_pass(error) and held in self._held.get(camera, ()):
                    (self._lose if error else self._remove)(camera, held)
        self._report_gaps()
        return not all(map(may_pass, errors))

    def _report_gaps(self) -> None:
        """Those that are complete, as their camera has no more frames here."""
        with self._lock:
            complete = {each: gap for each, gap in self._gaps.items() if each not in self._held}
        for camera, gap in complete.items():
            with self._database.write() as connection:
                report_gap(connection, camera.id, gap)
            with self._lock:
                if self._gaps.get(camera) == gap:
                    del self._gaps[camera]
            _log.warning("%s: %s", camera_name(camera.farm, camera.name), gap)

    def _lose(self, camera: PulledCamera, held: _Held) -> None:
        moment: Micros = held.shot.captured_at
        gap = self._gaps.get(camera, Gap(0, moment, moment))
        self._gaps[camera] = Gap(gap.frames + 1, min(gap.first, moment), max(gap.last, moment))
        FRAMES_LOST.inc()
        self._remove(camera, held)

    def _remove(self, camera: PulledCamera, held: _Held) -> None:
        self._held[camera].remove(held)
        self._bytes[camera] -= len(held.shot.image) + _OVERHEAD_BYTES
        if not self._held[camera]:
            del self._held[camera], self._bytes[camera], self._numbers[camera]
