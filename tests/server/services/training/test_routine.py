"""Training and recounts on two Triton replicas, Redis, Celery, PostgreSQL and S3."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC

import pytest

from barncount.server.store.chunks import CHUNK_FRAMES
from barncount.v1.common_pb2 import (
    FRAME_STATUS_COUNTED,
    TASK_STATE_CANCELLED,
    TASK_STATE_FAILED,
    TASK_STATE_SUCCEEDED,
)
from tests import scenes
from tests.cluster import start_cluster
from tests.installations import (
    LEFT,
    ago,
    counted,
    farm_message,
    new_farm,
    picture,
    points,
    refused,
    send_all,
)
from tests.servers import eventually
from tests.starters import CHICKEN, PIG
from tests.training.test_datasets import labelled_as

HENS = {"pen": {"species": "SPECIES_CHICKEN"}}
SLOW = 300


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    processes = ["ingestion aggregation recounts", "pigs chickens", "training"]
    with start_cluster(tmp_path_factory.mktemp("routine"), processes, tritons=2) as started:
        yield started


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return scenes.write_coco(tmp_path_factory.mktemp("set"), "chicken", 10).parent


@contextmanager
def flowing(cluster, camera):
    """The block is given the list of the frames' times."""
    times, stop = [], threading.Event()

    def send():
        while not stop.wait(0.7):
            cluster.ingestion.send_frame(camera, moment := ago(), picture(16, "chicken"))
            times.append(moment)

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send)
        try:
            yield times
        finally:
            stop.set()
            sender.result()


def test_the_whole_way_with_frames_flowing(cluster, labels):
    farm, training = new_farm(cluster.ingestion, pens=HENS), cluster.training.training
    pen, camera = f"{farm}/pens/pen", f"{farm}/cameras/cam"

    def newest_model():
        return [row.model for row in cluster.aggregation.frame_counts(pen)][-1:]

    with flowing(cluster, camera) as times, cluster.worker("training"), cluster.worker("recounts"):
        dataset = training.upload_dataset(f"{farm}/datasets/set", labels, "chicken").name
        settings = ["steps = 2", "batch = 2", "learning_rate = 1e-6"]
        *_, run = training.watch_run(training.start_run(dataset, "north", settings=settings).name)
        assert run.promoted_to == [camera], run
        assert [each.frames for each in run.verdict.comparisons] == [5]
        assert all("north:1" in triton.models() for triton in cluster.tritons)
        eventually(lambda: newest_model() == ["north:1"])

        *_, recount = cluster.recounts.recounts.watch(cluster.recounts.recounts.start(farm).name)
        assert {row.model for row in cluster.aggregation.frame_counts(pen)} == {"north:1"}

        cluster.tritons[1].stop()
        with refused("UNAVAILABLE"):
            cluster.training.models.roll_back(farm)
        cluster.tritons[1].start().wait()
        eventually(lambda: cluster.tritons[1].models() == {PIG, CHICKEN, "north:1"})
        assert cluster.training.models.roll_back(farm) == {camera: CHICKEN}
        cluster.recounts.recounts.switch(recount.name, False)
        eventually(lambda: newest_model() == [CHICKEN])
        eventually(lambda: not any("north:1" in triton.models() for triton in cluster.tritons))

    rows = counted(cluster.aggregation, pen, len(times))
    assert [row.capture_time.ToDatetime(UTC) for row in rows] == times
    assert {row.status for row in rows} == {FRAME_STATUS_COUNTED}
    models = [model for model, _ in itertools.groupby(row.model for row in rows)]
    assert (models[0], models[-1], set(models)) == (
        CHICKEN,
        CHICKEN,
        {CHICKEN, "north:1"},
    )


def test_a_run_outlasts_its_service_and_resumes_after_its_worker_dies(cluster, labels):
    """It trains a network from ImageNet's weights for moments, so its model is worse."""
    farm, training = new_farm(cluster.ingestion, pens=HENS), cluster.training.training
    dataset = training.upload_dataset(f"{farm}/datasets/set", labels, "chicken").name
    settings = [
        "batch = 2",
        "crop = 64",
        "learning_rate = 1e-9",
        "cut_out_boxes = false",
        "try_int8 = false",
    ]
    run = training.start_run(
        dataset, "worse", architecture="mobilenet-density", minutes=0.25, settings=settings
    ).name
    checkpoints = cluster.s3.folder / "data/pictures/barn/runs" / run.rpartition("/")[2]
    with cluster.worker("training"):
        eventually(lambda: training.run(run).message == "reading the dataset", SLOW)
        cluster.services["training"].stop()
        cluster.services["training"].start().wait()
        eventually(lambda: list(checkpoints.glob("checkpoint")), SLOW)
    *_, failed = training.watch_run(run)
    assert (failed.state, failed.message) == (
        TASK_STATE_FAILED,
        "its worker died, or stopped answering",
    )

    training.resume_run(run)
    with cluster.worker("training") as worker:
        *_, done = training.watch_run(run)
        assert "Resuming at step" in worker.log
        assert (done.state, done.promoted_to) == (TASK_STATE_SUCCEEDED, []), done
        assert "it is off by" in done.verdict.reason

        *_, refused_run = training.watch_run(
            training.start_run(dataset, "a", settings=["sources = []"]).name
        )
        assert refused_run.message == "a run can't set sources"


def test_a_run_refuses_an_uploaded_dataset_with_a_mistyped_class(cluster, tmp_path):
    farm, training = new_farm(cluster.ingestion), cluster.training.training
    dataset = training.upload_dataset(
        f"{farm}/datasets/set", labelled_as(tmp_path, "pig", "pgi"), "pig"
    )
    with cluster.worker("training"):
        *_, run = training.watch_run(training.start_run(dataset.name, "north").name)
    assert (run.state, "'pgi' may be a slip" in run.message) == (TASK_STATE_FAILED, True), run


def test_a_recount_ends_the_same_after_a_kill_a_wipe_and_a_cancellation(cluster):
    farm, recounts = new_farm(cluster.ingestion), cluster.recounts.recounts
    frames = [(ago(minutes=n), picture(4 + n % 2 * 4)) for n in range(2 * CHUNK_FRAMES + 5)]
    send_all(cluster.ingestion, f"{farm}/cameras/cam", frames)
    live = [row.count for row in counted(cluster.aggregation, f"{farm}/pens/pen", len(frames))]
    cluster.ingestion.apply_farm(
        farm_message(farm, cameras={"cam": [{"pen": "pen", "zone": points(LEFT)}]})
    )

    def history():
        return [row.count for row in cluster.aggregation.frame_counts(f"{farm}/pens/pen")]

    name = recounts.start(farm, current_views=True).name
    held = "SELECT 1 FROM chunks WHERE key_id IS NOT NULL"
    with cluster.worker("recounts"):
        eventually(lambda: recounts.get(name).frames_done and cluster.sql(held))
    assert recounts.cancel(name).state == TASK_STATE_CANCELLED
    assert history() == live
    recounts.resume(name)
    with cluster.worker("recounts"):
        eventually(lambda: cluster.sql(held))
    with cluster.worker("recounts"):
        cluster.redis.client.flushall()
        *_, done = recounts.watch(name)
    assert (done.state, done.frames_done) == (TASK_STATE_SUCCEEDED, len(frames))
    assert history() == [count // 2 for count in live]
