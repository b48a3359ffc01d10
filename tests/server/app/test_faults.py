"""Frames flow through one fault after another. `benchmarks/run faults` is the long form."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from barncount.client.wire import micros
from barncount.domain.times import now, to_datetime
from barncount.v1.common_pb2 import FRAME_STATUS_SET_ASIDE, TASK_STATE_SUCCEEDED
from barncount.v1.farms_pb2 import CameraState
from tests.faults import LEASE, SERVICES, faulty_cluster
from tests.installations import new_farm
from tests.servers import eventually
from tests.trivial_models import squares, write_trivial_models

AT_LEAST = int(os.environ.get("BARNCOUNT_FAULT_FRAMES", "0"))
SPECIES, PICTURES = ("pig", "chicken"), [squares(number) for number in range(7)]
PARTS = [*SERVICES, "worker", "triton", "postgres", "s3", "redis"]
SHORT = [("kill", p) for p in ("ingestion", "pigs", "worker", "triton", "postgres", "s3", "redis")]
SHORT += [("stall", "chickens")]
LONG = [*itertools.product(("kill", "stall"), PARTS), ("fill", "postgres")]
FAULTS = [("sicken", 1), ("fill", "s3"), ("jump", 365), ("jump", -1), ("withhold", 3)]
FAULTS += LONG if AT_LEAST else SHORT
SECONDS = 12 if AT_LEAST else LEASE
PAUSE = min(0.15, SECONDS * len(FAULTS) / (AT_LEAST or 1))


class Sender:
    """Sends until it is told to end, and then again those that a wrong clock refused."""

    def __init__(self, client, farm):
        self._client, self._farm = client, farm
        self.sent, self.over, self.sent_again = {name: {} for name in SPECIES}, threading.Event(), 0

    def __len__(self):
        return sum(map(len, self.sent.values()))

    def run(self):
        refused = [answer for answer in self._client.send_frames(self._frames()) if answer.code]
        assert {answer.code for answer in refused} == {grpc.StatusCode.OUT_OF_RANGE.value[0]}
        again = (self._frame(a.camera.rpartition("/")[2], micros(a.capture_time)) for a in refused)
        assert {answer.code for answer in self._client.send_frames(again)} == {0}
        self.sent_again = len(refused)

    def _frames(self):
        for number, species in enumerate(itertools.cycle(SPECIES)):
            if self.over.is_set() and number >= AT_LEAST:
                return
            moment = now()
            self.sent[species][moment] = number % len(PICTURES)
            yield self._frame(species, moment)
            self.over.wait(PAUSE)

    def _frame(self, species, moment):
        picture = PICTURES[self.sent[species][moment]]
        return f"{self._farm}/cameras/{species}", to_datetime(moment), picture


def test_every_acknowledged_frame_gets_the_one_result_of_an_undisturbed_run(tmp_path):
    models = write_trivial_models(tmp_path / "models")
    with (
        faulty_cluster(tmp_path, SECONDS, **models) as (cluster, faults),
        ThreadPoolExecutor() as pool,
    ):
        pens = {name: {"species": f"SPECIES_{name.upper()}"} for name in SPECIES}
        cameras = {name: [{"pen": name}] for name in SPECIES}
        farm = new_farm(cluster.ingestion, pens=pens, cameras=cameras)
        sender, recounts, started = Sender(cluster.ingestion, farm), cluster.recounts.recounts, []
        sending = pool.submit(sender.run)
        try:
            for number, (fault, where) in enumerate(FAULTS):
                due = max(len(sender) + 6, AT_LEAST * number // len(FAULTS))
                eventually(lambda due=due: len(sender) >= due or sending.done(), 900)
                print(f"frame {len(sender)}: {fault} {where}", flush=True)
                if where in ("worker", "recounts", "redis"):
                    since = max(sorted(sender.sent["pig"])[-150:][0], *faults.unreadable) + 1
                    started.append(recounts.start(farm, to_datetime(since)).name)
                getattr(faults, fault)(where)
        finally:
            sender.over.set()
        sending.result()
        eventually(lambda: cluster.sql("SELECT count(*) FROM backlog") == [(0,)], 900)
        for name in started:
            assert list(recounts.watch(name))[-1].state == TASK_STATE_SUCCEEDED

        def assert_history_is_undisturbed():
            for species, sent in sender.sent.items():
                rows = cluster.aggregation.frame_counts(f"{farm}/pens/{species}")
                assert [
                    (micros(row.capture_time), row.status == FRAME_STATUS_SET_ASIDE, row.count)
                    for row in rows
                ] == [
                    (moment, True, None) if moment in faults.unreadable else (moment, False, count)
                    for moment, count in sent.items()
                ]

        assert_history_is_undisturbed()
        for name in started:
            recounts.switch(name, False)
        assert_history_is_undisturbed()
        assert cluster.sql("SELECT count(*) FROM frames WHERE has_picture") == [(len(sender),)]
        states = [camera.state for camera in cluster.ingestion.camera_states(farm)]
        assert states == [CameraState.STATE_ONLINE] * len(SPECIES)
        assert list(cluster.training.models.of(farm))
        print(f"{len(sender)} frames, {len(FAULTS)} faults, {len(started)} recounts")
        print(f"{sender.sent_again} sent again, {len(faults.unreadable)} set aside as unreadable")
