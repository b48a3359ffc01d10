"""One bad picture, model or Triton replica harms nothing else. The service runs in this process."""

import shutil
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from barncount.common.errors import ModelError, OutageError
from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import now
from barncount.inference.repository import CONFIG, GRAPH, RECORD
from barncount.inference.triton import Replica
from barncount.server.app.assembly import counting
from barncount.server.app.assembly.parts import Backends
from barncount.server.app.settings import Settings
from barncount.server.queue.connection import connect
from barncount.server.registry.startup import open_registry
from barncount.server.store import backlog, promotions
from barncount.server.store.database import Database
from barncount.server.store.frames import Frame, insert_frames
from barncount.server.store.objects import mark, open_objects
from barncount.server.store.results import find_outcome
from tests.installations import picture
from tests.quick_models import write_quick_models
from tests.server.store.test_store import save
from tests.servers import Redis, Triton, eventually

PLAIN, OWN_MODEL = 1, 2
"""The ids of two farms, and of their cameras."""


def failing_graph():
    """It loads, and then fails on every picture, as a graph does that is out of memory."""
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("Reshape", ["floats", "shape"], ["cells"]),
        ],
        "failing",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [None, None, None, 3])],
        [helper.make_tensor_value_info("cells", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.array([1, 1, 1, 7]), "shape")],
    )
    opsets = [helper.make_opsetid("", 18)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        quick = write_quick_models(folder / "models")
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("BARNCOUNT_MODEL_REPOSITORY", str(quick.pop("model_repository")))
        tritons = [stack.enter_context(Triton(folder / name)) for name in "ab"]
        redis = connect(stack.enter_context(Redis(folder / "redis")).url)
        database = stack.enter_context(closing(Database(f"sqlite:///{folder}/barn.db")))
        database.migrate()
        for name in ("plain", "own-model"):
            save(database, Farm(name, "UTC", {"p": Pen("pig")}, {"c": Camera((View("p"),), "")}))
        addresses = [triton.address for triton in tritons]
        settings = Settings(
            triton_address=addresses, triton_seconds=2, lease_seconds=1, threads=2, **quick
        )
        on = Backends(settings, database, open_objects(str(folder / "objects")), redis)
        mark(on.objects)
        for loop in counting.assemble("pig", on).loops:
            loop.start()
            stack.callback(loop.join, 10)
            stack.callback(loop.stop)
        yield SimpleNamespace(on=on, folder=folder, replica=Replica(addresses[1], on_gpu=False))


def send(site, farm, readable=True):
    frame = Frame(0, farm, now(), now(), b"", now(), now(), repeated=False)
    site.on.objects.put(frame.key if readable else f"{frame.key}/makes it a folder", picture())
    with site.on.database.write() as connection:
        (frame_id,) = insert_frames(connection, [frame]).values()
        backlog.enqueue(connection, {backlog.Lane(farm, "pig", late=False): [frame_id]})
    return Frame(**vars(frame) | {"id": frame_id})


def outcome(site, frame):
    def find():
        with site.on.database.read() as connection:
            return find_outcome(connection, frame)

    return eventually(find, 60)


def stored_model(site, name, path=None, change=None):
    models = site.folder / "models"
    folder = shutil.copytree(models / "quick-pig-v1", models / f"{name}-v1")
    (folder / RECORD).write_text((folder / RECORD).read_text().replace("quick-pig", name))
    if path:
        (folder / path).write_bytes(change((folder / path).read_bytes()))
    return open_registry(site.on.database, site.on.objects, {"pig": name}).defaults["pig"]


def sicken(site, version):
    files = site.on.registry.read(version, [CONFIG]) | {GRAPH: failing_graph()}
    site.replica.unload(version.served_as)
    eventually(lambda: version.served_as not in site.replica.loaded())
    site.replica.load(version.served_as, lambda: files)


def test_an_unreadable_picture_is_set_aside_and_the_others_are_counted(site):
    bad, good = send(site, PLAIN, readable=False), send(site, PLAIN)
    assert outcome(site, good).status == "counted"
    assert outcome(site, bad).reason == "its picture can't be read from the object store"


def test_a_model_that_is_too_slow_sets_aside_only_its_own_frames(site):
    waits = b"dynamic_batching { max_queue_delay_microseconds: 100000000 "
    slow = stored_model(site, "slow", CONFIG, lambda c: c.replace(b"dynamic_batching {", waits))
    with site.on.database.write() as connection:
        promotions.promote(connection, [promotions.Target(OWN_MODEL)], slow)
    own = [send(site, OWN_MODEL) for _ in range(12)]
    assert outcome(site, send(site, PLAIN)).status == "counted"
    assert all("slow:1 is too slow" in outcome(site, frame).reason for frame in own)


def test_a_model_is_rejected_only_if_no_replica_runs_it(site):
    good = stored_model(site, "good")
    broken = stored_model(site, "broken", GRAPH, lambda _: failing_graph())
    sicken(site, good)
    with pytest.raises(OutageError):
        site.on.engines().prove(good)
    with pytest.raises(ModelError):
        site.on.engines().prove(broken)


def test_a_replica_that_fails_costs_no_frame(site):
    sicken(site, site.on.registry.defaults["pig"])
    for _ in range(2):
        frames = [send(site, PLAIN) for _ in range(4)]
        assert {outcome(site, frame).status for frame in frames} == {"counted"}
