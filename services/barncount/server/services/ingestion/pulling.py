"""Pull this replica's share of the cameras, each on a thread of its own."""

import logging
import threading
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from barncount.cameras.address import AddressRule
from barncount.cameras.reading import read_camera
from barncount.cameras.shot import Shot
from barncount.common.background import Loop
from barncount.common.errors import OutageError
from barncount.domain.names import camera_name
from barncount.domain.times import SECOND
from barncount.server.services.ingestion.holding import Holding, may_pass
from barncount.server.services.ingestion.intake import Intake
from barncount.server.store import leases
from barncount.server.store.database import Database
from barncount.server.store.leases import PulledCamera
from barncount.server.store.vault import Vault

_MAX_UNSTORED = 8
_LOOK_SECONDS = 300  # Also without a change, as a camera whose row was locked is passed over.
_log = logging.getLogger(__name__)


class Puller:
    def __init__(
        self,
        database: Database,
        intake: Intake,
        holding: Holding,
        vault: Vault,
        rule: AddressRule,
        lease: float,
    ) -> None:
        self._database, self._intake, self._vault, self._rule = database, intake, vault, rule
        self._holding, self._name, self._lease = holding, uuid.uuid4().hex, int(lease * SECOND)
        self._replicas: dict[str, int] = {}
        self._next_look, self._edits, self._noted_edits = 0.0, 0, 0
        self._running: dict[PulledCamera, threading.Event] = {}
        self._faults: dict[PulledCamera, str | None] = {}
        self._reported: dict[PulledCamera, str | None] = {}
        self.loop = Loop("camera leases", self._follow_leases, rest=min(2, lease / 4))

    def cameras_changed(self) -> None:
        self._edits += 1
        self.loop.wake()

    def is_first(self) -> bool:
        """True on one replica, for work that only one should do."""
        with self._database.read() as connection:
            return leases.is_first(connection, self._name)

    def leave(self) -> None:
        """Hand the cameras over now, and not when the lease runs out."""
        for stop in self._running.values():
            stop.set()
        with suppress(OutageError):
            self._holding.give_up()
            with self._database.write() as connection:
                leases.leave(connection, self._name)

    def _share(self) -> set[PulledCamera]:
        """The cameras are read only after a change to them, to the replicas, or to their shares."""
        share, edits = set(self._running), self._edits
        with self._database.write() as connection:
            replicas = leases.renew(connection, self._name, self._lease)
            is_due = edits != self._noted_edits or time.monotonic() > self._next_look
            if not is_due and replicas == self._replicas:
                return share
            share = set(leases.take_share(connection, self._name, self._lease))
            if edits != self._noted_edits or share != self._running.keys():
                leases.note_change(connection, self._name)
        self._replicas, self._noted_edits = replicas, edits
        self._next_look = time.monotonic() + _LOOK_SECONDS
        return share

    def _follow_leases(self) -> None:
        share = self._share()
        for camera in self._running.keys() - share:
            self._running.pop(camera).set()
        for camera in share - self._running.keys():
            stop = self._running[camera] = threading.Event()
            threading.Thread(target=self._pull, args=(camera, stop), daemon=True).start()
        for camera in self._faults.copy().keys() - share:
            del self._faults[camera]
        faults = self._faults.copy()
        for camera, fault in faults.items() - self._reported.items():
            with self._database.write() as connection:
                leases.report_fault(connection, camera, fault)
            _log.info("%s: %s", camera_name(camera.farm, camera.name), fault or "online")
        self._reported = faults

    def _pull(self, camera: PulledCamera, stop: threading.Event) -> None:
        def note(fault: str | None) -> None:
            self._faults[camera] = fault

        def stored(shot: Shot, receipt: Future[bool]) -> None:
            room.release()
            if may_pass(error := receipt.exception()):
                self._holding.hold(camera, shot)
            note(f"its frames can't be stored: {error}" if error else None)

        url = self._vault.open(camera.sealed_url)
        if url is None:
            return note("its url was stored under another encryption key; apply it again")
        room = threading.Semaphore(_MAX_UNSTORED)
        # Waiting for the store would leave video in the socket, to be dated too late.
        for shot in read_camera(url, self._rule, camera.every_seconds, stop, note):
            if room.acquire(blocking=False):
                receipt = self._intake.submit(camera.farm, camera.name, shot)
                receipt.add_done_callback(partial(stored, shot))
            else:
                self._holding.hold(camera, shot)
        return None
