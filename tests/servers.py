"""Real servers on free loopback ports. scripts/install-test-servers installs them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis
import tritonclient.grpc

ROOT = Path(__file__).parents[1]
TOOLS = ROOT / ".tools"
# For servers that refuse to run as root. Another user might not be able to read the checkout.
AS_ANOTHER_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
NOT_ROOT = [] if os.geteuid() else AS_ANOTHER_USER


def tool(name):
    found = shutil.which(name, path=f"{TOOLS / 'bin'}:{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(probe, seconds=90, ignoring=()):
    """The probe's first true value."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*ignoring):
            if value := probe():
                return value
        time.sleep(0.1)
    return probe() or pytest.fail(f"it didn't happen in {seconds} s")


class Server:
    """A process in a group of its own, which can be killed and started again."""

    stop_signal = signal.SIGKILL

    def __init__(self, folder, command=(), environment=None, port=None, host="127.0.0.1"):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.command, self.environment = folder, command, environment or {}
        self.port, self.process = port or free_port(), None
        self.host, self.address = host, f"{host}:{self.port}"

    def __enter__(self):
        return self.start().wait()

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def start(self):
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("BARNCOUNT_", "AWS_"))}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [str(part) for part in self.command],
                cwd=self.folder,
                env=clean | self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def wait(self):
        def probe():
            assert self.process.poll() is None, self.log
            return self.ready()

        not_yet = (OSError, httpx.HTTPError, psycopg.OperationalError, redis.RedisError)
        try:
            eventually(probe, ignoring=not_yet)
        except BaseException:
            self.stop()
            raise
        return self

    def ready(self):
        socket.create_connection((self.host, self.port)).close()
        return True

    def send(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def send_all(self, number):
        """Also to its children that have left its group, as PostgreSQL's do."""
        os.kill(self.process.pid, signal.SIGSTOP)  # So that it makes no more.
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with suppress(FileNotFoundError, ProcessLookupError):
                for child in children.read_text().split():
                    with suppress(ProcessLookupError):
                        os.kill(int(child), number)
        self.send(number)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.send(self.stop_signal)
            self.process.wait()


class Redis(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.command = [tool("redis-server"), "--bind", "127.0.0.1", "--port", self.port]
        self.command += ["--save", ""]
        self.url = f"redis://{self.address}"
        self.client = redis.Redis.from_url(self.url)

    def ready(self):
        return self.client.ping()


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # As abrupt as a kill, and it reaches the server's children.

    def __init__(self, folder, host="127.0.0.1", port=None):
        super().__init__(folder, port=port, host=host)
        initdb = [*NOT_ROOT, tool("initdb"), "-D", "data", "-U", "test", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, cwd=folder, check=True, capture_output=True)
        self.command = [*NOT_ROOT, tool("postgres"), "-D", "data", "-p", self.port, "-k", ""]
        self.command += ["-h", host]
        self._databases = 0

    def ready(self):
        self.run("SELECT 1")
        return True

    def new_database(self):
        self._databases += 1
        self.run(f"CREATE DATABASE test{self._databases}")
        return f"postgresql://test@{self.address}/test{self._databases}"

    def run(self, statement):
        with psycopg.connect(f"postgresql://test@{self.address}/postgres", autocommit=True) as db:
            db.execute(statement)


class PgBouncer(Server):
    """In transaction mode. Its two connections to each database take turns."""

    def __init__(self, folder, postgres):
        super().__init__(folder, environment={"LD_LIBRARY_PATH": str(TOOLS / "lib/debian")})
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={postgres.host} port={postgres.port} user=test\n"
            f"[pgbouncer]\nlisten_addr = {self.host}\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 2\nserver_round_robin = 1\n"
        )
        self.command = [*NOT_ROOT, tool("pgbouncer"), "pgbouncer.ini"]


class S3(Server):
    def __init__(self, folder):
        super().__init__(folder)
        (folder / "data/pictures").mkdir(parents=True)
        self.command = [tool("minio"), "server", "data", "--address", self.address]
        self.command += ["--certs-dir", "certs"]
        self.environment = {
            "MINIO_ROOT_USER": "test",
            "MINIO_ROOT_PASSWORD": "test-secret",
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        self.url = "s3://pictures/barn"
        self.variables = {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def ready(self):
        return httpx.get(f"http://{self.address}/minio/health/cluster", trust_env=False).is_success


class Triton(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.home = home = TOOLS / "triton/pytriton/tritonserver"
        if not home.exists():
            pytest.skip("Triton is not installed")
        (folder / "empty").mkdir()
        self.command = [
            home / "bin/tritonserver",
            f"--model-repository={folder / 'empty'}",
            f"--backend-directory={home / 'backends'}",
            f"--backend-config=python,shm-region-prefix-name=barncount{self.port}_",
            "--model-control-mode=explicit",
            "--strict-readiness=false",
            "--allow-http=false",
            "--allow-metrics=false",
            "--grpc-address=127.0.0.1",
            f"--grpc-port={self.port}",
        ]
        self.environment = {
            "PATH": f"{TOOLS / 'bin'}:{os.environ['PATH']}",
            "TMPDIR": str(folder),
            "PYTHONHOME": str(TOOLS),
            "LD_LIBRARY_PATH": str(TOOLS / "lib"),
        }

    def models(self):
        """The labels of those that it has loaded."""
        with tritonclient.grpc.InferenceServerClient(self.address) as client:
            ready = [
                each.name.rsplit("-", 2) for each in client.get_inference_statistics().model_stats
            ]
        return {f"{name}:{version[1:]}" for name, version, _ in ready}

    def stop(self):
        super().stop()
        for region in Path("/dev/shm").glob(f"barncount{self.port}_*"):
            region.unlink()


class Rtsp(Server):
    """Anyone may publish; reading needs the login."""

    user, password = "farmer", "s3cr@t#!"
    quoted_password = "s3cr%40t%23!"

    def __init__(self, folder, methods="basic", tls=None):
        super().__init__(folder)
        self.tls_port = free_port()
        encryption = (
            f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{self.tls_port}\n"
            f"rtspServerCert: {tls[0]}\nrtspServerKey: {tls[1]}\n"
            if tls
            else ""
        )
        (folder / "rtsp.yml").write_text(
            f"""{encryption}
rtspAddress: {self.address}
rtspTransports: [tcp]
rtspAuthMethods: [{methods}]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: {self.user}, pass: "{self.password}", permissions: [{{action: read}}]}}
paths: {{all_others: }}
"""
        )
        self.command = [tool("mediamtx"), "rtsp.yml"]

    def url(self, path):
        return f"rtsp://{self.user}:{self.quoted_password}@{self.address}/{path}"

    def publisher(self, path, video, speed=1):
        return _Publisher(self, path, video, speed)


class _Publisher(Server):
    def __init__(self, server, path, video, speed):
        url = f"rtsp://{server.address}/{path}"
        command = [sys.executable, Path(__file__).with_name("publish.py"), video, url, speed]
        super().__init__(server.folder / path, command)

    def start(self):
        (self.folder / "log").write_text("")
        return super().start()

    def ready(self):
        return "publishing" in self.log
