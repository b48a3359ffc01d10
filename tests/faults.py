"""A cluster, and the faults that can be done to it. Each is undone before its method returns."""

import json
import signal
import sys
import time
from contextlib import ExitStack, contextmanager

import tritonclient.grpc

from barncount.domain.times import SECOND, now
from barncount.inference.repository import GRAPH
from tests import jumping_clock
from tests.cluster import start_cluster
from tests.installations import BARNCOUNT, ago, new_farm, refused
from tests.server.services.counting.test_isolation import failing_graph
from tests.servers import AS_ANOTHER_USER, NOT_ROOT, S3, Postgres, eventually
from tests.small_disk import SmallDisk
from tests.trivial_models import squares

SERVICES = ["ingestion", "pigs", "chickens", "aggregation", "alerts", "training", "recounts"]
LEASE = 2
DAY = 86_400


@contextmanager
def faulty_cluster(folder, seconds, **settings):
    """`seconds` is how long a fault lasts."""
    clock, disks = folder / "clock", {}
    jumping_clock.set_error(clock, 0)

    def adapt(server):
        if isinstance(server, Postgres | S3):
            disk = disks[server] = stack.enter_context(SmallDisk(server.folder, "data", 4096))
            own = (
                server.command[len(NOT_ROOT) :] if isinstance(server, Postgres) else server.command
            )
            server.command = [*disk.enter, *AS_ANOTHER_USER, *own]  # Root could read any file.
        elif server.command[: len(BARNCOUNT)] == BARNCOUNT:
            server.command[: len(BARNCOUNT)] = [sys.executable, "-P", jumping_clock.__file__, clock]
        return server

    with ExitStack() as outer:
        stack = outer.enter_context(ExitStack())  # The disks outlast the servers.
        cluster = outer.enter_context(
            start_cluster(folder, SERVICES, 2, adapt, lease_seconds=LEASE, **settings)
        )
        worker = outer.enter_context(adapt(cluster.worker("recounts")))
        yield cluster, Faults(cluster, worker, disks, clock, seconds)


class Faults:
    def __init__(self, cluster, worker, disks, clock, seconds):
        self._cluster, self._disks, self._clock, self._seconds = cluster, disks, clock, seconds
        self._parts = vars(cluster) | cluster.services | {"worker": worker}
        self._spare_camera = f"{new_farm(cluster.ingestion)}/cameras/cam"
        self.unreadable = set()
        """The capture times of the frames that could not be read."""

    def kill(self, part):
        servers = self._servers(part)
        for server in servers:
            server.send_all(signal.SIGKILL)
            server.process.wait()
        time.sleep(LEASE)
        for server in servers:
            server.start().wait()

    def stall(self, part):
        with self._stalled(part):  # It outlasts a frame's lease and its consumer's.
            time.sleep(max(self._seconds, 4 * LEASE))

    def fill(self, part):
        server = self._parts[part]
        with self._disks[server].full():
            if part == "postgres":  # It fails only once a table needs another page.
                eventually(lambda: "No space left" in server.log)
            else:
                with refused("UNAVAILABLE", "object store"):
                    self._cluster.ingestion.send_frame(self._spare_camera, ago(), squares(1))
            time.sleep(self._seconds)
        try:
            server.wait()
        except AssertionError:  # PostgreSQL ends if it can't write its log of changes.
            server.start().wait()

    def jump(self, days):
        """Ingestion starts anew meanwhile, as that is when pictures expire."""
        jumping_clock.set_error(self._clock, days * DAY)
        self.kill("ingestion")
        # The sender waits up to five seconds before it tries again, and could miss a short jump.
        tomorrow = now() + DAY * SECOND
        misdated = f"SELECT 1 FROM frames WHERE arrived_at > {tomorrow} LIMIT 1"
        turned_away = "SELECT 1 FROM cameras WHERE refusal LIKE '%minutes ahead%'"
        eventually(lambda: self._cluster.sql(misdated if days > 0 else turned_away))
        time.sleep(self._seconds)
        jumping_clock.set_error(self._clock, 0)

    def withhold(self, frames):
        """That many waiting pictures can't be read, until their frames have a result."""
        newer = "SELECT captured_at FROM frames JOIN cameras ON cameras.id = camera_id "
        newer += "WHERE name = 'pig' AND frames.id > {} ORDER BY frames.id LIMIT {}"
        root = self._disks[self._cluster.s3].path
        with self._stalled("pigs"):
            ((last,),) = self._cluster.sql("SELECT max(id) FROM frames")
            query = newer.format(last, frames)
            eventually(lambda: len(self._cluster.sql(query)) == frames)
            moments = [moment for (moment,) in self._cluster.sql(query)]
            files = [next(root.glob(f"*/*/pictures/*/*/{each}-*/xl.meta")) for each in moments]
            for file in files:
                file.chmod(0)
        waiting = "SELECT 1 FROM backlog JOIN frames ON frames.id = frame_id WHERE captured_at IN "
        eventually(lambda: not self._cluster.sql(f"{waiting} ({str(moments)[1:-1]})"), 600)
        for file in files:
            file.chmod(0o644)
        self.unreadable.update(moments)

    def sicken(self, number):
        """That Triton replica answers every request with INTERNAL, as one does without memory."""
        with tritonclient.grpc.InferenceServerClient(self._cluster.tritons[number].address) as it:

            def models():
                found = it.get_inference_statistics().model_stats
                return {each.name: each for each in found if each.name.startswith("trivial-")}

            eventually(lambda: len(models()) == 2)
            for name in models():
                config = json.dumps(it.get_model_config(name, as_json=True)["config"])
                it.load_model(name, config=config, files={f"file:{GRAPH}": failing_graph()})
            eventually(lambda: sum(m.inference_stats.fail.count for m in models().values()) > 5)
            time.sleep(self._seconds)
            for name in models():
                it.unload_model(name)

    @contextmanager
    def _stalled(self, part):
        for server in self._servers(part):
            server.send_all(signal.SIGSTOP)
        try:
            yield
        finally:
            for server in self._servers(part):
                server.send_all(signal.SIGCONT)

    def _servers(self, part):
        return self._cluster.tritons if part == "triton" else [self._parts[part]]
