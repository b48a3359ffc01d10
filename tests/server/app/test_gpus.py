"""Where a GPU was asked for and none can be used, work fails with the reason."""

import subprocess
import sys

import pytest

from barncount.client import Client
from barncount.server.app.settings import Settings
from tests import scenes
from tests.installations import Serve, Up, new_farm, picture, refused, variables
from tests.servers import Redis, Triton

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_triton_counts_nothing_on_its_cpu_and_helms_test_says_why(tmp_path, barncount):
    triton = Triton(tmp_path / "triton")
    triton.environment |= NO_GPU
    with triton, Redis(tmp_path / "redis") as redis:
        own = {"database_url": f"sqlite:///{tmp_path}/barn.db", "object_store": tmp_path / "files"}
        own |= {"redis_url": redis.url, "triton_address": triton.address, "triton_gpu": True}
        with Serve(tmp_path / "pigs", "pigs chickens", variables(own)) as pigs:
            barncount.environment = variables(own | {"address": pigs.address})
            assert "no GPUs are available" in barncount("smoke", status=2).stderr
            key = barncount("keys", "bootstrap").stdout
            with Client(pigs.address, key) as client, refused("UNAVAILABLE", "no GPU"):
                client.count_chickens(picture())
        assert triton.models() == set()


def test_a_run_fails_and_does_not_train_on_the_cpu(tmp_path):
    up = Up(tmp_path / "up", training_gpu=True)
    up.environment |= NO_GPU
    with up, up.client() as client:
        dataset, training = f"{new_farm(client)}/datasets/set", client.training
        labels = scenes.write_coco(tmp_path / "set", "pig", 8)
        training.upload_dataset(dataset, labels.parent, "pig")
        *_, run = training.watch_run(training.start_run(dataset, "north", minutes=0.01).name)
    assert run.message.startswith("training was asked to use a GPU, and can't: ")


def test_helms_test_of_the_training_image_says_why(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [sys.executable, "-m", "barncount_training.job.gpu"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "driver 580" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("runner", "gpus", "asked"),
    [("kubernetes", 1, True), ("kubernetes", 0, False), ("celery", 1, False)],
)
def test_a_job_that_is_given_a_gpu_must_use_it(runner, gpus, asked):
    given = Settings(address="training:1", runner=runner, job_gpus=gpus).job_environment()
    assert ("BARNCOUNT_TRAINING_GPU" in given) == asked
