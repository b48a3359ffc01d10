"""Read each camera into the spool, and send the spool as the link allows."""

import logging
import threading
import time
from ipaddress import ip_network

from barncount.cameras.address import AddressRule
from barncount.cameras.reading import read_camera
from barncount.client.connection import Connection
from barncount.client.wire import micros, timestamp
from barncount.common.background import Loop, describe
from barncount.common.errors import OutageError, ServiceError
from barncount.domain.names import camera_name, farm_name
from barncount.domain.times import CLOCK_SLACK, SECOND, now
from barncount.gateway import clock
from barncount.gateway.site import Camera, Site
from barncount.gateway.spool import Spool
from barncount.v1 import ingestion_pb2 as pb
from barncount.v1.ingestion_pb2_grpc import IngestionServiceStub

FIRST_PIXELS = 1920 * 1080
HEADROOM = 1.3**2
"""Pictures are sent this much larger than they are counted, so that --tta need not enlarge them."""
_LEAST_PIXELS = 640 * 360
_REPORT_SECONDS, _PAUSE_SECONDS, _REPEAT_SECONDS = 30, 30, 600
_ONE_FRAMES_FAULTS = (
    "INVALID_ARGUMENT",
    "ALREADY_EXISTS",
    "OUT_OF_RANGE",
    "FAILED_PRECONDITION",
    "NOT_FOUND",
    "INTERNAL",
)
# The farm's own cameras may be on the gateway itself.
_RULE = AddressRule(allowed=[ip_network("127.0.0.0/8"), ip_network("::1")])
_log = logging.getLogger(__name__)


def pixels_to_send(counted_pixels: int) -> int:
    return max(_LEAST_PIXELS, round(counted_pixels * HEADROOM))


class Forwarder:
    def __init__(
        self, site: Site, spool: Spool, connection: Connection, bytes_a_second: float | None
    ) -> None:
        self._site, self._spool, self._connection = site, spool, connection
        self._stub, self._rate = IngestionServiceStub(connection.channel), bytes_a_second
        self._faults = {camera.name: "" for camera in site.cameras}
        self._pixels = dict.fromkeys(self._faults, FIRST_PIXELS)
        self._paused: dict[str, float] = {}
        self._next_warning: dict[str, float] = {}
        self._report_due, self._stop = 0.0, threading.Event()
        self._link = Loop("the link", self._step, rest=1)

    def run(self) -> None:
        """Until `stop`."""
        for camera in self._site.cameras:
            threading.Thread(target=self._read, args=(camera,), daemon=True).start()
        self._link.start()
        told = 0
        while not self._stop.wait(1):
            if self._spool.thinned > told and self._may_warn("thinning"):
                told = self._spool.thinned
                _log.warning("the spool is full, so old frames are dropped: %d so far", told)
        self._link.stop()

    def stop(self) -> None:
        self._stop.set()

    def _read(self, camera: Camera) -> None:
        def note(fault: str) -> None:
            if fault != self._faults[camera.name]:
                self._faults[camera.name], self._report_due = fault, 0
                _log.warning("%s: %s", camera.name, fault or "it is working again")

        every, limit = camera.every_seconds, lambda: self._pixels[camera.name]
        for shot in read_camera(camera.url, _RULE, every, self._stop, note, limit):
            try:
                self._spool.add(camera.name, shot)
                note("")
            except OutageError as error:
                note(f"on its gateway, {describe(error)}")
            self._link.wake()

    def _step(self) -> bool:
        try:
            if time.monotonic() > self._report_due:
                self._report()
            return self._send_next()
        except ServiceError as error:
            raise OutageError(str(error)) from None

    def _report(self) -> None:
        request = pb.ReportGatewayRequest(
            farm=farm_name(self._site.farm), faults=self._faults, gateway_time=timestamp(now())
        )
        asked = clock.uptime()
        answer = self._connection.call(self._stub.ReportGateway, request)
        answered, server_time = clock.uptime(), micros(answer.server_time)
        if answered - asked > CLOCK_SLACK:
            raise OutageError("the server answered too slowly for its time to be trusted")
        self._spool.learn_time(server_time - (asked + answered) // 2)
        self._report_due = time.monotonic() + _REPORT_SECONDS
        self._pixels |= {name: pixels_to_send(area) for name, area in answer.counted_pixels.items()}
        if abs(error := now() - server_time) > CLOCK_SLACK and self._may_warn("clock"):
            _log.warning(
                "this clock is off by %+d s, so frames are dated by the server's", error / SECOND
            )
        if answer.unknown_cameras and self._may_warn("unknown"):
            _log.warning("the farm has no camera %s", ", ".join(answer.unknown_cameras))

    def _send_next(self) -> bool:
        started = time.monotonic()
        paused = [camera for camera, until in self._paused.items() if until > started]
        if not (spooled := self._spool.next(paused)):
            return False
        shot, camera = spooled.shot, camera_name(self._site.farm, spooled.camera)
        frame = pb.Frame(
            camera=camera,
            capture_time=timestamp(shot.captured_at),
            image=shot.image,
            look=shot.fingerprint,
            backfill=shot.backfill,
        )
        try:
            self._connection.call(self._stub.SendFrame, pb.SendFrameRequest(frame=frame))
            self._spool.remove(spooled.id)
        except ServiceError as error:
            if error.code in _ONE_FRAMES_FAULTS:
                self._spool.postpone(spooled.id)
            elif error.code == "RESOURCE_EXHAUSTED":  # Its next frame would fare no better.
                self._spool.demote(spooled.camera)
                self._paused[spooled.camera] = started + _PAUSE_SECONDS
            else:
                raise
            if self._may_warn(camera):
                _log.warning(
                    "%s: a frame is refused, and kept for later: %s", spooled.camera, error
                )
        finally:
            if self._rate:
                self._stop.wait(started + len(shot.image) / self._rate - time.monotonic())
        return True

    def _may_warn(self, topic: str) -> bool:
        """True at most once in ten minutes for each topic, so that the log stays readable."""
        if time.monotonic() < self._next_warning.get(topic, 0):
            return False
        self._next_warning[topic] = time.monotonic() + _REPEAT_SECONDS
        return True
