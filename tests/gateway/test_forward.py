import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import UTC

import pytest

from barncount.cameras.shot import Shot
from barncount.client.wire import micros
from barncount.domain.times import now
from barncount.gateway.spool import Spool
from barncount.v1.farms_pb2 import CameraState
from barncount.vision.picture import Picture
from tests import scenes
from tests.installations import BARNCOUNT, Up, counted, new_farm, picture
from tests.link import Link
from tests.servers import Rtsp, Server, eventually
from tests.webcam import PASSWORD, QUOTED_PASSWORD, Webcam


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("up")) as installation, installation.client() as client:
        installation.admin = client
        yield installation
        assert "Traceback" not in installation.log


def gateway(folder, up, farm, cameras, address=None, *options, command=BARNCOUNT):
    listed = "".join(
        f"  - {{name: {n}, url: '{url}', every_seconds: 0.5}}\n" for n, url in cameras.items()
    )
    key = up.admin.create_key("ingest", [farm]).secret
    environment = {"BARNCOUNT_ADDRESS": address or up.address, "BARNCOUNT_API_KEY": key}
    server = Server(
        folder, [*command, "forward", "cameras.yaml", "--spool", "spool", *options], environment
    )
    (folder / "cameras.yaml").write_text(f"farm: {farm}\ncameras:\n{listed}")
    return server


def spooled(server):
    """The capture times in a gateway's spool. It reads a copy, as the gateway locks the file."""
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(server.folder / "spool", copy, dirs_exist_ok=True)
        with closing(sqlite3.connect(f"{copy}/spool.db")) as spool:
            return [wall for (wall,) in spool.execute("SELECT wall FROM frames ORDER BY id")]


def test_every_frame_outlasts_an_outage_and_a_kill_and_live_ones_go_first(up, tmp_path):
    farm, client = new_farm(up.admin), up.admin
    frames = [scenes.pen(size=(1280, 768), length=220, seed=n)[0] for n in range(7)]
    torn = {"ignoring": [sqlite3.DatabaseError]}  # A copy that was made during a write.

    def history():
        return [micros(row.capture_time) for row in client.frame_counts(f"{farm}/pens/pen")]

    with (
        Rtsp(tmp_path / "rtsp") as rtsp,
        rtsp.publisher("pen", scenes.write_video(tmp_path / "pen.mp4", frames)),
        closing(Link(up.port, 1_000_000)) as link,
    ):
        forwarder = gateway(tmp_path / "farm", up, farm, {"cam": rtsp.url("pen")}, link.address)
        try:
            forwarder.start()
            counted(client, f"{farm}/pens/pen", 2)
            link.loses_answers = True
            # Until a frame has arrived, and the gateway is left waiting for the answer.
            eventually(
                lambda: len(held := spooled(forwarder)) > 2 and {*held} & {*history()}, **torn
            )
            link.cut()
            link.loses_answers = False
            eventually(lambda: len(spooled(forwarder)) > 5, **torn)
            forwarder.stop()
            waiting = spooled(forwarder)
            forwarder.start()
            eventually(lambda: spooled(forwarder)[-1] > waiting[-1], **torn)
            link.is_up = True
            eventually(lambda: set(waiting) <= set(history()))
        finally:
            forwarder.stop()
    assert [moment for moment in history() if waiting[0] <= moment <= waiting[-1]] == waiting
    arrivals = [moment for (moment,) in up.sql("SELECT captured_at FROM frames ORDER BY id")]
    first_live = next(n for n, moment in enumerate(arrivals) if moment > waiting[-1])
    assert first_live < arrivals.index(waiting[-1])
    assert {row.count for row in client.frame_counts(f"{farm}/pens/pen")} == {6}
    newest = client.pen_inventory(f"{farm}/pens/pen").as_of.ToDatetime(UTC)
    assert Picture.open(client.picture(f"{farm}/cameras/cam", newest)).size[0] < 1280
    assert Rtsp.quoted_password not in forwarder.log + up.log


def test_a_wrong_clock_is_flagged_and_corrected_and_a_cameras_fault_is_reported(up, tmp_path):
    client = up.admin
    farm = new_farm(
        client, pens={"a": {}, "b": {}}, cameras={name: [{"pen": name}] for name in "ab"}
    )
    a_year_behind = (
        "import time; real = time.time_ns; time.time_ns = lambda: real() - 365 * 86400 * 10**9"
    )
    command = [BARNCOUNT[0], "-c", f"{a_year_behind}; from barncount.cli.app import main; main()"]
    with Webcam() as webcam, closing(Link(up.port, 10**9)) as link:
        cameras = {"a": webcam.url("basic"), "b": webcam.url("basic", "wrong")}
        forwarder = gateway(
            tmp_path, up, farm, cameras, link.address, "--max-kbit=200", command=command
        )
        try:
            started = time.time()
            forwarder.start()
            rows = counted(client, f"{farm}/pens/a", 3)
            assert link.uploaded < 25_000 * (time.time() - started) + 100_000
            eventually(
                lambda: list(client.camera_states(farm))[1].state == CameraState.STATE_OFFLINE
            )
        finally:
            forwarder.stop()
    assert all(started - 10 < row.capture_time.seconds < time.time() + 10 for row in rows)
    a, b = client.camera_states(farm)
    assert a.clock_error_seconds == pytest.approx(-365 * 86400, abs=10)
    assert "refuses the user name" in b.reason
    stored = b"".join(path.read_bytes() for path in up.data.glob("barncount.db*"))
    assert not any(secret.encode() in stored for secret in (PASSWORD, QUOTED_PASSWORD))


def test_frames_that_are_refused_for_good_hold_up_no_others(up, tmp_path):
    farm = new_farm(up.admin)
    with closing(Spool(tmp_path / "spool", 10**8)) as spool:
        for image in [b"no picture"] * 25 + [picture() for _ in range(5)]:
            spool.add("cam", Shot(now(), image))
    with Webcam() as webcam:
        forwarder = gateway(tmp_path, up, farm, {"cam": webcam.url("basic", "wrong")}).start()
        try:
            assert len(counted(up.admin, f"{farm}/pens/pen", 5)) == 5
        finally:
            forwarder.stop()
    assert len(spooled(forwarder)) >= 25


def test_a_stream_is_forwarded_once_the_certificate_that_the_server_shows_is_pinned(
    up, tmp_path, certificate
):
    farm, client = new_farm(up.admin), up.admin
    with Webcam(tls=certificate) as webcam:
        url = webcam.url("mjpeg").replace("http", "https")
        forwarder = gateway(tmp_path, up, farm, {"cam": url}).start()
        try:
            pin = eventually(
                lambda: re.search("#sha256=.*", next(client.camera_states(farm)).reason)
            )[0]
            forwarder.stop()
            assert webcam.requests == []
            forwarder = gateway(tmp_path, up, farm, {"cam": url + pin}).start()
            assert {row.count for row in counted(client, f"{farm}/pens/pen", 2)} == {6}
        finally:
            forwarder.stop()
