"""The gate and the versions. The tests play the training process, and hand in a starter."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC
from functools import partial

import pytest

from barncount.client import Client, ServiceError
from barncount.common.archive import pack
from barncount.domain.access import Grant
from barncount.inference.repository import GRAPH, find_model, read_model
from barncount.server.store.database import Database
from barncount.server.store.keys import create_key
from barncount.server.store.runs import claim
from barncount.v1 import common_pb2, jobs_pb2
from barncount.v1.models_pb2 import Comparison
from barncount_training.job.connection import JobConnection
from tests import scenes
from tests.installations import (
    Serve,
    ago,
    counted,
    encryption_key,
    new_farm,
    picture,
    refused,
    send_all,
    variables,
    varied_picture,
)
from tests.server.services.training.test_corrections import BOX, filmed
from tests.servers import S3, Postgres, Redis
from tests.starters import PIG

TWO_CAMERAS = {"pens": {"a": {}, "b": {}}, "cameras": {name: [{"pen": name}] for name in "ab"}}


@pytest.fixture(scope="module", params=["folder", "s3"])
def site(request, tmp_path_factory):
    """Without a worker, so that runs wait."""
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(folder / "redis"))
        settings = {
            "database_url": f"sqlite:///{folder}/barn.db",
            "object_store": folder / "objects",
        }
        environment = {}
        if request.param == "s3":
            s3, postgres = (
                stack.enter_context(kind(folder / kind.__name__)) for kind in (S3, Postgres)
            )
            settings, environment = (
                {"database_url": postgres.new_database(), "object_store": s3.url},
                s3.variables,
            )
        limits = {"max_dataset_mb": 1, "max_dataset_files": 5, "max_unpacked_mb": 2}
        environment |= variables(
            settings | limits | {"redis_url": redis.url, "encryption_key": encryption_key()}
        )
        server = stack.enter_context(
            Serve(folder / "all", "ingestion pigs aggregation training", environment)
        )
        server.database = stack.enter_context(closing(Database(settings["database_url"])))
        with server.database.write() as connection:
            key = create_key(connection, "", Grant("manage", None))[1]
        server.client = stack.enter_context(Client(server.address, key, timeout=120))
        server.labels = scenes.write_coco(folder / "set", "pig", 2).parent
        pack(find_model(None, "pig").folder, folder / "pig.zip")
        server.candidate = folder / "pig.zip"
        yield server
        assert "Traceback" not in server.log, server.log


def start(site, farm, candidate=None, **options):
    """A run, and a function that hands in its candidate with each camera's two errors."""
    site.client.training.upload_dataset(f"{farm}/datasets/set", site.labels, "pig")
    name = site.client.training.start_run(f"{farm}/datasets/set", "north", **options).name
    with site.database.write() as connection:
        key = claim(connection, int(name.rpartition("/")[2]), 10**9)[1]
    job = JobConnection(site.address, key)
    job.put(jobs_pb2.JOB_FILE_MODEL, candidate or site.candidate)
    serving = job.job().serving

    def finish(frames=5, **errors):
        found = [
            Comparison(
                camera=camera,
                frames=frames,
                serving_model=PIG,
                serving_error=old,
                candidate_error=new,
            )
            for camera, (old, new) in errors.items()
        ]
        job.finish(found, serving)
        return site.client.training.run(name)

    return finish


def serving(client, scope):
    return client.detect_pigs(picture(), scope=scope).result.model


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        (
            {"a": (3, 1), "b": (1, 1.2)},
            f"on b it is off by 1.20 animals a frame, and {PIG} by 1.00",
        ),
        ({"a": (3, 1), "frames": 4}, "a has 4 frames"),
        ({"a": (3, float("nan"))}, "off by nan"),
        ({}, "no frames"),
    ],
)
def test_a_worse_or_unproven_model_is_kept_and_never_promoted(site, found, reason):
    farm = new_farm(site.client, **TWO_CAMERAS)
    run = start(site, farm)(**found)
    assert (run.state, run.model, run.promoted_to) == (
        common_pb2.TASK_STATE_SUCCEEDED,
        "north:1",
        [],
    )
    assert reason in run.verdict.reason
    with refused("FAILED_PRECONDITION", reason):
        site.client.models.promote(farm, "north")
    assert serving(site.client, f"{farm}/cameras/a") == PIG


def test_a_corrupt_model_is_never_promoted(site, tmp_path):
    with (
        zipfile.ZipFile(site.candidate) as whole,
        zipfile.ZipFile(tmp_path / "cut.zip", "w") as cut,
    ):
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: 9999 if name == GRAPH else None])
    farm = new_farm(site.client)
    run = start(site, farm, tmp_path / "cut.zip")(cam=(2, 1))
    assert "it doesn't run" in run.verdict.reason
    (tmp_path / "cut.zip").write_bytes(b"no zip")
    assert start(site, farm, tmp_path / "cut.zip")(cam=(2, 1)).state == common_pb2.TASK_STATE_FAILED
    assert serving(site.client, f"{farm}/cameras/cam") == PIG


def test_two_runs_at_once_get_a_whole_version_each(site, tmp_path):
    farm = new_farm(site.client)
    finishes = [partial(start(site, farm, promote=False), cam=(2, 1)) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        assert {run.model for run in pool.map(lambda finish: finish(), finishes)} == {
            "north:1",
            "north:2",
        }
    for label in ("north:1", "north:2"):
        model = read_model(site.client.models.download(farm, label, tmp_path))
        assert model.record.label == label
        assert (model.folder / "README.md").read_text().startswith(f"# {label}\n")
        assert (model.folder / GRAPH).read_bytes() == (
            find_model(None, "pig").folder / GRAPH
        ).read_bytes()


def test_a_comparison_with_a_model_that_no_longer_serves_is_void(site):
    farm = new_farm(site.client)
    first, second = start(site, farm), start(site, farm)
    assert first(cam=(2, 1)).promoted_to == [f"{farm}/cameras/cam"]
    with refused("ABORTED"):
        second(cam=(2, 1.5))
    assert [model.label for model in site.client.models.of(farm) if not model.shared] == ["north:1"]


def test_a_camera_has_its_own_model_or_its_farms_or_the_default(site):
    admin, farm, other = site.client, new_farm(site.client, **TWO_CAMERAS), new_farm(site.client)
    a, b = f"{farm}/cameras/a", f"{farm}/cameras/b"
    assert start(site, farm)(a=(2, 1)).promoted_to == [a]
    assert start(site, farm)(elsewhere=(2, 1)).promoted_to == []
    assert admin.models.promote(farm, "north:2") == "north:2"
    for camera in (a, b):
        send_all(admin, camera, [(ago(), picture())])
    assert [counted(admin, f"{farm}/pens/{pen}", 1)[0].model for pen in "ab"] == [
        "north:1",
        "north:2",
    ]

    with Client(site.address, admin.create_key("manage", [other]).secret) as neighbour:
        assert "north:1" not in {model.label for model in neighbour.models.of(other)}
        after_starters = range(len(list(neighbour.models.of(other))) + 1, 30)
        for reference in ("north", *(f"@{number}" for number in after_starters)):
            with refused("NOT_FOUND"):
                neighbour.detect_pigs(picture(), scope=other, model=reference)
        for change in (partial(neighbour.models.promote, model="pig"), neighbour.models.roll_back):
            with refused("PERMISSION_DENIED"):
                change("default")
        admin.models.promote("default", f"{farm}/models/north:1")
        assert serving(neighbour, other) == "north:1"
        assert not any(model.HasField("verdict") for model in neighbour.models.of(other))
    assert admin.models.roll_back(farm) == {farm: "north:1"}
    assert admin.models.roll_back("default") == {"default": PIG}
    assert [serving(admin, camera) for camera in (a, b)] == ["north:1", PIG]
    assert admin.models.roll_back(farm) == {a: PIG}
    with refused("FAILED_PRECONDITION"):
        admin.models.roll_back(farm)


@pytest.mark.parametrize("name", ["pig", "chicken", "pig-thorough", "chicken-thorough"])
def test_a_run_cannot_take_a_starters_name(site, name):
    with refused("INVALID_ARGUMENT", "a starter model's"):
        site.client.training.start_run("farms/north/datasets/set", name)


def test_a_shared_model_cannot_be_downloaded_by_fine_tuning_it(site, tmp_path):
    admin, owner, other = site.client, new_farm(site.client), new_farm(site.client)
    start(site, owner)(cam=(2, 1))
    admin.models.promote("default", f"{owner}/models/north:1")
    admin.models.roll_back("default")
    child = start(site, other, parent="north:1")(cam=(2, 1)).model
    grandchild = start(site, other, parent=child)(cam=(2, 1)).model
    own = start(site, other, parent="pig")(cam=(2, 1)).model
    with Client(site.address, admin.create_key("manage", [other]).secret) as neighbour:
        assert neighbour.models.download(other, own, tmp_path).is_dir()
        for model in ("north:1", child, grandchild):
            with refused("PERMISSION_DENIED", "another farm's pictures"):
                neighbour.models.download(other, model, tmp_path)


def zip_of(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_an_upload_is_held_to_its_limits_and_may_be_repeated(site, tmp_path):
    training, farm = site.client.training, new_farm(site.client)
    for content, message in (
        (bytes(2**20 + 1), "over the limit"),
        (zip_of(dict.fromkeys("abcdef", b"")), "6 files"),
        (zip_of({"a": bytes(2**21 + 1)}), "unpacks to"),
        (zip_of({"../a": b""}), "leaves its folder"),
        (b"no zip", "not a zip"),
    ):
        (tmp_path / "set.zip").write_bytes(content)
        with refused("INVALID_ARGUMENT", message):
            training.upload_dataset(f"{farm}/datasets/set", tmp_path / "set.zip", "pig")
    stored = [training.upload_dataset(f"{farm}/datasets/set", site.labels, "pig") for _ in "ab"]
    assert list(training.datasets(farm)) == stored[:1] == stored[1:]
    with refused("ALREADY_EXISTS"):
        training.upload_dataset(stored[0].name, site.labels, "chicken")
    run = training.start_run(stored[0].name, "north")
    with refused("FAILED_PRECONDITION"):
        training.delete_dataset(stored[0].name)
    training.cancel_run(run.name)
    training.delete_dataset(stored[0].name)
    with refused("FAILED_PRECONDITION", "deleted"):
        training.resume_run(run.name)


def test_of_people_who_save_at_once_one_wins_each_picture(site):
    client = site.client
    camera, times = filmed(client, [varied_picture(n) for n in range(4)])

    def save(job):
        time, animals = job
        try:
            return client.training.save_correction(camera, time, [BOX] * animals) and job
        except ServiceError as error:
            return error.code

    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(save, [(time, n) for time in times for n in range(3)]))
    (state,) = client.training.corrections(camera)
    listed = [(frame.capture_time.ToDatetime(UTC), frame.animals) for frame in state.frames]
    assert [answer for answer in answers if answer != "ABORTED"] == listed
    assert (len(listed), state.missing) == (4, 6)
    assert save(listed[0]) == listed[0]  # A save whose answer was lost is sent again.
