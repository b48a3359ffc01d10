import select
import signal
import socket
import threading
from contextlib import closing
from itertools import pairwise

import av
import numpy as np
import pytest

from barncount.cameras import relay
from barncount.cameras.reading import read_camera
from barncount.cameras.rtsp import Sampler
from barncount.domain.times import SECOND, now
from barncount.vision.picture import Picture
from tests import scenes
from tests.cameras.conftest import ONE_LOOPBACK
from tests.servers import Rtsp, eventually

FRAMES = [scenes.pen(seed=seed)[0] for seed in range(14)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return scenes.write_video(tmp_path_factory.mktemp("video") / "pen.mp4", FRAMES, rate=14)


def is_one_of_the_frames(shot):
    pixels = Picture.open(shot.image).reduced(1).astype(int)
    return min(np.abs(pixels - frame).mean() for frame in FRAMES) < 3


@pytest.mark.parametrize(("codec", "login"), [("libx264", "basic"), ("libx265", "digest")])
def test_whole_frames_arrive_at_the_rate_asked_for(tmp_path, pull, codec, login):
    video = scenes.write_video(tmp_path / "pen.mp4", FRAMES, codec, rate=14)
    with Rtsp(tmp_path, login) as server, server.publisher("pen", video):
        shots = pull(server.url("pen"), shots=3, every=1)
        wrong = pull(server.url("pen").replace(server.quoted_password, "hunter2"))
        assert "no stream" in pull(server.url("other"))
    assert wrong == "it refuses the user name or password"
    assert all(map(is_one_of_the_frames, shots))
    assert all(b.captured_at - a.captured_at > 0.4 * SECOND for a, b in pairwise(shots))


def test_rtsps_checks_the_certificate(tmp_path, pull, video, certificate, trust):
    with Rtsp(tmp_path, tls=certificate) as server, server.publisher("pen", video):
        url = server.url("pen").replace(server.address, f"localhost:{server.tls_port}")
        assert "not trusted" in pull(url.replace("rtsp", "rtsps"))
        trust()
        assert is_one_of_the_frames(pull(url.replace("rtsp", "rtsps"))[0])


def test_a_frozen_stream_looks_the_same(tmp_path, pull):
    still = scenes.write_video(tmp_path / "still.mp4", FRAMES[:1] * 70, rate=14)
    with Rtsp(tmp_path) as server, server.publisher("pen", still):
        shots = pull(server.url("pen"), shots=4, every=0.6)
    assert len({shot.fingerprint for shot in shots}) == 1


def test_it_comes_back_after_a_stall_and_a_kill_with_no_old_frame(tmp_path, video, monkeypatch):
    monkeypatch.setattr(relay, "TIMEOUT_SECONDS", 3)
    stop, faults, shots = threading.Event(), [], []
    with Rtsp(tmp_path) as server, server.publisher("pen", video) as publisher:
        camera = read_camera(server.url("pen"), ONE_LOOPBACK, 0.1, stop, faults.append)
        threading.Thread(
            target=lambda: [shots.append(shot) for shot in camera], daemon=True
        ).start()
        eventually(lambda: shots)
        server.send(signal.SIGSTOP)
        eventually(lambda: faults)
        assert faults[0] == "it doesn't answer in time"
        assert now() - shots[-1].captured_at > 1.5 * SECOND
        server.stop()
        publisher.stop()
        before = len(shots)
        server.start().wait()
        publisher.start().wait()
        eventually(lambda: len(shots) > before)
        stop.set()
    assert not any(secret in str(faults) for secret in (server.password, server.quoted_password))


def redirecting_camera(location):
    listener = socket.create_server(("127.0.0.1", 0))

    def answer():
        with listener, listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(
                f"RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: {location}\r\n\r\n".encode()
            )

    threading.Thread(target=answer, daemon=True).start()
    return f"rtsp://127.0.0.1:{listener.getsockname()[1]}/pen"


def test_a_redirect_is_followed_only_within_the_rule(tmp_path, pull, video):
    with Rtsp(tmp_path) as server, server.publisher("pen", video):
        assert is_one_of_the_frames(pull(redirecting_camera(server.url("pen")))[0])
    with closing(socket.create_server(("127.0.0.2", 0))) as forbidden:
        location = f"rtsp://127.0.0.2:{forbidden.getsockname()[1]}/pen"
        assert "not allowed" in pull(redirecting_camera(location))
        assert select.select([forbidden], [], [], 0)[0] == []


@pytest.mark.parametrize(("every", "frames", "decoded"), [(2, 10, 10), (0.1, 180, 280)])
def test_only_keyframes_are_decoded_where_they_come_often_enough(tmp_path, every, frames, decoded):
    """Twenty seconds with two keyframes in each."""
    noisy = [scenes.with_noise(FRAMES[0][:64, :64] + step, 1) for step in range(14)] * 20
    with av.open(scenes.write_video(tmp_path / "pen.mp4", noisy, rate=14)) as container:
        sampler = Sampler(container.streams.video[0].codec_context, every, start=0)
        packets = [packet for packet in container.demux() if packet.size]
        taken = [sampler.offer(packet, index / 14) for index, packet in enumerate(packets)]
    assert frames <= len(list(filter(None, taken))) <= 1.1 * frames
    assert sampler.decoded <= 1.1 * decoded
