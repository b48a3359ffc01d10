"""Frames flow while each part is killed or stalled. `benchmarks/run faults` is the long form."""

import itertools
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, timedelta

from barncount import Counter
from barncount.v1.common_pb2 import TASK_STATE_SUCCEEDED
from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.cluster import start_cluster
from tests.installations import ago, new_farm
from tests.quick_models import SIZE, write_quick_models
from tests.servers import eventually

AT_LEAST = int(os.environ.get("BARNCOUNT_FAULT_FRAMES", "0"))
SERVICES = ["ingestion", "pigs", "chickens", "aggregation", "alerts", "training", "recounts"]
PARTS = [*SERVICES, "worker", "triton", "postgres", "s3", "redis"]
SHORT = [("kill", p) for p in ("ingestion", "pigs", "worker", "triton", "postgres", "s3", "redis")]
SHORT += [("stall", "chickens")]
FAULTS = list(itertools.product(("kill", "stall"), PARTS)) if AT_LEAST else SHORT
LEASE = 2
# A long stall outlasts a frame's lease and its consumer's.
STALL_SECONDS = 12 if AT_LEAST else 4 * LEASE
PAUSE = 0.04 if AT_LEAST else 0.15


def pictures_of(species):
    length = {"pig": 70, "chicken": 30}[species]
    pens = (scenes.pen(species, 1 + n % 3, 1, SIZE, seed=n, length=length) for n in range(7))
    return [encode_jpeg(pixels) for pixels, _ in pens]


def disturb(server, fault):
    if fault == "stall":
        server.send_all(signal.SIGSTOP)
        time.sleep(STALL_SECONDS)
        server.send_all(signal.SIGCONT)
    else:
        server.send_all(signal.SIGKILL)
        server.process.wait()
        time.sleep(LEASE)
        server.start().wait()


def test_every_acknowledged_frame_gets_the_one_result_of_an_undisturbed_run(tmp_path, monkeypatch):
    quick = write_quick_models(tmp_path / "models")
    monkeypatch.setenv("BARNCOUNT_MODEL_REPOSITORY", str(quick["model_repository"]))
    pictures = {species: pictures_of(species) for species in ("pig", "chicken")}
    undisturbed = {
        species: [Counter(species, model=f"quick-{species}").count(each).count for each in images]
        for species, images in pictures.items()
    }
    assert all(len(set(counts)) > 1 for counts in undisturbed.values())
    sent, over, first = {species: {} for species in pictures}, threading.Event(), ago(minutes=1)

    def frames(farm):
        for number, species in enumerate(itertools.cycle(pictures)):
            if over.is_set() and number >= AT_LEAST:
                return
            moment = first + timedelta(milliseconds=number)
            sent[species][moment] = undisturbed[species][number % 7]
            yield f"{farm}/cameras/{species}", moment, pictures[species][number % 7]
            over.wait(PAUSE)

    with (
        start_cluster(tmp_path, SERVICES, lease_seconds=LEASE, **quick) as cluster,
        cluster.worker("recounts") as worker,
        ThreadPoolExecutor() as pool,
    ):
        pens = {name: {"species": f"SPECIES_{name.upper()}"} for name in pictures}
        farm = new_farm(
            cluster.ingestion, pens=pens, cameras={name: [{"pen": name}] for name in pens}
        )
        answers = pool.submit(lambda: [a.code for a in cluster.ingestion.send_frames(frames(farm))])
        parts, recounts = vars(cluster) | cluster.services | {"worker": worker}, []
        try:
            for fault, part in FAULTS:
                flowing = len(sent["pig"]) + 3
                eventually(lambda flowing=flowing: len(sent["pig"]) >= flowing)
                if part in ("worker", "recounts", "redis"):
                    since = max(sent["pig"]) - timedelta(milliseconds=300)
                    recounts.append(cluster.recounts.recounts.start(farm, since).name)
                disturb(parts[part], fault)
        finally:
            over.set()
        assert set(answers.result()) == {0}
        eventually(lambda: cluster.sql("SELECT count(*) FROM backlog") == [(0,)], 600)
        for name in recounts:
            assert list(cluster.recounts.recounts.watch(name))[-1].state == TASK_STATE_SUCCEEDED

        def assert_history_is_undisturbed():
            for species, expected in sent.items():
                rows = cluster.aggregation.frame_counts(f"{farm}/pens/{species}")
                assert [(r.capture_time.ToDatetime(UTC), r.count) for r in rows] == list(
                    expected.items()
                )

        assert_history_is_undisturbed()
        for name in recounts:
            cluster.recounts.recounts.switch(name, False)
        assert_history_is_undisturbed()
        assert list(cluster.training.models.of(farm))
        print(f"{len(answers.result())} frames, {len(FAULTS)} faults, {len(recounts)} recounts")
