import hashlib
import http.client
import select
import signal
import socket
import threading
from contextlib import closing
from fractions import Fraction
from itertools import pairwise
from urllib.request import parse_http_list, parse_keqv_list

import av
import numpy as np
import pytest

from barncount.cameras import relay
from barncount.cameras.reading import first_shot, read_camera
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
        assert is_one_of_the_frames(first_shot(server.url("pen"), ONE_LOOPBACK, 60))
    assert wrong == "it refuses the user name or password"
    assert all(map(is_one_of_the_frames, shots))
    assert all(b.captured_at - a.captured_at > 0.4 * SECOND for a, b in pairwise(shots))


def test_rtsps_checks_the_certificate(tmp_path, pull, video, certificate, pin, trust):
    with Rtsp(tmp_path, tls=certificate) as server, server.publisher("pen", video):
        url = server.url("pen").replace(server.address, f"localhost:{server.tls_port}")
        url = url.replace("rtsp", "rtsps")
        assert pull(url).endswith(f"end the url with {pin}")
        assert "not the pinned one" in pull(f"{url}#sha256={'0' * 64}")
        assert is_one_of_the_frames(pull(url + pin)[0])
        trust()
        assert is_one_of_the_frames(pull(url)[0])


def test_a_half_width_stream_is_stored_in_its_true_shape(tmp_path, pull):
    halves = [np.ascontiguousarray(frame[:, ::2]) for frame in FRAMES]
    video = scenes.write_video(tmp_path / "pen.mp4", halves, rate=14, aspect=Fraction(2))
    with Rtsp(tmp_path) as server, server.publisher("pen", video):
        assert Picture.open(pull(server.url("pen"))[0].image).size == (640, 384)


def digest_camera(offered, accepted, qop, requests):
    """It notes each request's url and whether it was logged in, and then has no such stream."""
    listener = socket.create_server(("127.0.0.1", 0))

    def is_logged_in(method, url, answer):
        fields = parse_keqv_list(parse_http_list(answer.partition(" ")[2]))

        def hashed(*parts):
            return hashlib.new(accepted.replace("-", ""), ":".join(parts).encode()).hexdigest()

        nonces = [fields.get(name, "") for name in ("nc", "cnonce", "qop") if qop]
        key = hashed("me", "a, barn", "pä@ss")
        return fields.get("response") == hashed(key, "n0", *nonces, hashed(method, url))

    def answer():
        with listener, listener.accept()[0] as connection, connection.makefile("rb") as file:
            while line := file.readline():
                method, url, _ = line.decode().split()
                headers = http.client.parse_headers(file)
                requests.append((url, is_logged_in(method, url, headers["authorization"] or "")))
                status = {"OPTIONS": 200}.get(method, 404) if requests[-1][1] else 401
                lines = [f"RTSP/1.0 {status} -", f"CSeq: {headers['cseq']}"] + [
                    f'WWW-Authenticate: Digest realm="a, barn", nonce="n0", algorithm={kind}{qop}'
                    for kind in offered
                ]
                connection.sendall("\r\n".join([*lines, "", ""]).encode())

    threading.Thread(target=answer, daemon=True).start()
    return f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize("qop", ["", ', qop="auth-int,auth"'])
@pytest.mark.parametrize(
    ("offered", "accepted", "logins"),
    [
        (["SHA-256"], "SHA-256", [False, True, True]),
        (["MD5", "SHA-256"], "SHA-256", [False, True, True]),
        (["SHA-256", "MD5"], "MD5", [False, False, True, True]),
        (["SHA-256", "MD5"], "SHA-1", [False, False, False]),
    ],
)
def test_each_digest_is_tried_once_at_the_cameras_own_address(pull, offered, accepted, logins, qop):
    address = digest_camera(offered, accepted, qop, requests := [])
    fault = pull(f"rtsp://me:p%C3%A4%40ss@{address}/pen?channel=1")
    assert requests == [(f"rtsp://{address}/pen?channel=1", each) for each in logins]
    assert ("no stream" if logins[-1] else "refuses the user name") in fault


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
