import os
import re
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis

from barncount.client import Client
from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.installations import Up, ago, counted, new_farm, picture, refused, send_all
from tests.servers import eventually, free_port, tool


def redis_port(folder):
    return int(re.search(r"port (\d+)", (folder / "redis.conf").read_text())[1])


def listens(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def test_it_is_private_to_this_machine_and_this_user(up):
    assert not any(listens(port, "127.0.0.2") for port in (up.port, redis_port(up.data)))
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", redis_port(up.data), protocol=2).ping()
    for name in ("client.env", "encryption.key", "redis.conf", "barncount.db"):
        assert stat.S_IMODE((up.data / name).stat().st_mode) == 0o600


def test_it_refuses_a_folder_or_port_in_use_and_a_network_without_tls(up, barncount):
    barncount.environment = {"PATH": up.environment["PATH"]}
    assert "already running" in barncount("up", "--data", up.data, status=2).stderr
    assert "can't listen" in barncount("up", "--data", "new", "--port", up.port, status=2).stderr
    barncount.environment["BARNCOUNT_HOST"] = "192.0.2.1"
    assert "needs BARNCOUNT_TLS" in barncount("up", "--data", "new", status=2).stderr


def test_acknowledged_frames_survive_a_kill_and_no_child_outlives_it(tmp_path):
    with Up(tmp_path, threads=1) as up, up.client() as client:
        farm, environment = new_farm(client), up.client_env
        send_all(client, f"{farm}/cameras/cam", [(ago(), picture()) for _ in range(40)])
        up.process.kill()
        eventually(lambda: not listens(redis_port(up.data)))
        up.start().wait()
        any_port = {"BARNCOUNT_WEB": None}  # The page takes a free one at each start.
        assert up.client_env | any_port == environment | any_port
        assert [row.count for row in counted(client, f"{farm}/pens/pen", 40)] == [8] * 40

        password = re.search(r"requirepass (\w+)", (up.data / "redis.conf").read_text())[1]
        with socket.create_connection(("127.0.0.1", redis_port(up.data))) as own_redis:
            own_redis.sendall(f"AUTH {password}\r\nSHUTDOWN\r\n".encode())
            eventually(lambda: "started again" in up.log)
        client.send_frame(f"{farm}/cameras/cam", ago(), picture())
        counted(client, f"{farm}/pens/pen", 41)

        up.send(signal.SIGINT)
        assert up.process.wait() == 0
        assert not listens(redis_port(up.data))
        assert "Traceback" not in up.log


def test_sigterm_ends_it_cleanly_while_pictures_are_still_being_counted(tmp_path):
    def cpu_seconds():
        ticks = Path(f"/proc/{up.process.pid}/stat").read_text().rpartition(")")[2].split()[11]
        return int(ticks) / os.sysconf("SC_CLK_TCK")

    hall = encode_jpeg(scenes.pen("pig", 60, 40, (4096, 2560))[0])
    up = Up(tmp_path, threads=8)
    # On one core, these pictures outlast the time that calls get to finish.
    up.command = [tool("taskset"), "--cpu-list", max(os.sched_getaffinity(0)), *up.command]
    with ThreadPoolExecutor(8) as pool, up, up.client() as client:
        idle = cpu_seconds()
        for _ in range(8):
            pool.submit(client.detect_pigs, hall)
        eventually(lambda: cpu_seconds() > idle + 1)
        up.send(signal.SIGTERM)
        assert up.process.wait() == 0, up.log


def test_tls(tmp_path, certificate):
    settings = {"tls_certificate": certificate[0], "tls_key": certificate[1]}
    with Up(tmp_path, **settings) as up:
        address, key = f"localhost:{up.port}", up.client_env["BARNCOUNT_API_KEY"]
        with Client(address, key, ca_file=up.client_env["BARNCOUNT_CA_FILE"]) as client:
            assert list(client.list_farms()) == []
        with Client(address, key) as in_the_clear, refused("UNAVAILABLE"):
            in_the_clear.create_key("read", all_farms=True)


def test_the_demo_can_end_by_itself(barncount, up):
    barncount.environment = {"PATH": up.environment["PATH"]}
    done = barncount("demo", "--seconds", 1, "--port", 0, "--web-port", port := free_port())
    assert "simulated" in done.stdout
    assert f"http://127.0.0.1:{port}/sign-in#key=bck_" in done.stdout
    assert "WARNING" not in done.stderr


@pytest.mark.parametrize(
    ("files", "expected"),
    [([], r"(?s)sows is doubtful.*finishers( +\d+){3} +12 "), (["pen.jpg"], "Total pigs: 6 ")],
)
def test_the_demo_counts_and_cleans_up_after_ctrl_c(barncount, tmp_path, photo, files, expected):
    barncount.environment = {
        "PATH": f"{tool('redis-server').rpartition('/')[0]}:/usr/bin:/bin",
        "TMPDIR": str(tmp_path),
        "BARNCOUNT_DATABASE_URL": f"sqlite:///{tmp_path}/real.db",
    }
    with barncount.start("demo", *files, "--seconds", 60) as demo:
        shown = ""
        while not re.search(expected, shown):
            shown += (line := demo.stdout.readline())
            assert line, shown + demo.stderr.read()
        port = redis_port(next(tmp_path.glob("barncount-demo-*")))
        demo.send_signal(signal.SIGINT)
        assert "Traceback" not in demo.communicate()[1]
    assert (demo.returncode, listens(port)) == (0, False)
    assert [path.name for path in tmp_path.iterdir()] == ["pen.jpg"]
