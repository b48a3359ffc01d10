"""What is staged for a GPU, on real Triton, which is allowed to use its CPU instead."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
import tritonclient.grpc

from barncount import Counter
from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import now
from barncount.inference import onnx_runtime, triton
from barncount.inference.engine import try_out
from barncount.inference.repository import GRAPH
from barncount.inference.staging import GpuOptions
from barncount.server.app.assembly import counting
from barncount.server.app.assembly.parts import Backends
from barncount.server.app.settings import Settings
from barncount.server.queue.connection import connect
from barncount.server.registry.engines import TritonEngines
from barncount.server.store import backlog
from barncount.server.store.database import Database
from barncount.server.store.frames import Frame, insert_frames
from barncount.server.store.objects import mark, open_objects
from barncount.server.store.results import find_outcome
from barncount.vision.picture import encode_jpeg
from tests import scenes
from tests.quick_models import write_quick_models
from tests.server.store.test_store import save
from tests.servers import Redis, Triton, eventually

CAMERAS = 8
GPU = GpuOptions("tensorrt-float16", arena_mb=1024)


class OnCpu(Backends):
    def engines(self, gpu=GPU, idle_seconds=1000):
        replicas = triton.Triton(self.settings.triton_address, on_gpu=False)
        return TritonEngines(self.registry, replicas, 120, idle_seconds, gpu)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        quick = write_quick_models(folder / "models")
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("BARNCOUNT_MODEL_REPOSITORY", str(quick.pop("model_repository")))
        patch.setenv("BARNCOUNT_ENGINE", "onnxruntime")
        server = stack.enter_context(Triton(folder / "triton"))
        redis = connect(stack.enter_context(Redis(folder / "redis")).url)
        database = stack.enter_context(closing(Database(f"sqlite:///{folder}/barn.db")))
        database.migrate()
        settings = Settings(
            triton_address=[server.address], threads=1, second_opinions=False, **quick
        )
        on = OnCpu(settings, database, open_objects(str(folder / "objects")), redis)
        mark(on.objects)
        client = stack.enter_context(tritonclient.grpc.InferenceServerClient(server.address))
        yield SimpleNamespace(on=on, server=server, client=client)


def sessions_of(site, version):
    found = site.client.get_inference_statistics().model_stats
    return [each for each in found if each.name.startswith(version.served_as)]


def counts_of(on, pictures):
    """Each is the frame of another camera, and all wait together."""
    names = [f"c{number}" for number in range(len(pictures))]
    pens, cameras = dict.fromkeys(names, Pen("pig")), {n: Camera((View(n),), "") for n in names}
    save(on.database, Farm("north", "UTC", pens, cameras))
    frames = []
    with on.database.write() as connection:
        for camera, picture in enumerate(pictures, 1):
            frame = Frame(0, camera, now(), now(), b"", now(), now(), repeated=False)
            on.objects.put(frame.key, picture)
            (frame_id,) = insert_frames(connection, [frame]).values()
            backlog.enqueue(connection, {backlog.Lane(1, "pig", late=False): [frame_id]})
            frames.append(Frame(**vars(frame) | {"id": frame_id}))

    def counts():
        with on.database.read() as connection:
            outcomes = [find_outcome(connection, frame) for frame in frames]
        return all(outcomes) and [outcome.count for outcome in outcomes]

    with ExitStack() as stack:
        for loop in counting.assemble("pig", on).loops:
            loop.start()
            stack.callback(loop.join, 10)
            stack.callback(loop.stop)
        return eventually(counts)


def test_one_thread_makes_triton_batch_cameras_of_different_shapes(site):
    sizes = [(320 + 60 * number, 384) for number in range(CAMERAS)]
    pictures = [encode_jpeg(scenes.pen("pig", 1 + n % 3, 2, s)[0]) for n, s in enumerate(sizes)]
    version = site.on.registry.defaults["pig"]
    site.on.engines().prove(version)

    counts = counts_of(site.on, pictures)

    assert counts == [Counter("pig", model="quick-pig").count(each).count for each in pictures]
    assert len(set(counts)) > 1
    (session,) = sessions_of(site, version)
    assert session.inference_stats.success.count >= CAMERAS
    # Triton's own warm-up is the batch of 16.
    assert any(1 < batch.batch_size <= CAMERAS for batch in session.batch_stats)


def test_only_the_default_model_gets_tensorrt_and_full_batches(site):
    def config_of(version):
        site.on.engines().prove(version)
        config = site.client.get_model_config(sessions_of(site, version)[0].name).config
        accelerators = config.optimization.execution_accelerators.gpu_execution_accelerator
        return config.max_batch_size, {each.name: each.parameters for each in accelerators}

    batch, options = config_of(site.on.registry.defaults["pig"])
    assert (batch, options["tensorrt"]["precision_mode"]) == (16, "FP16")
    assert options["cuda"]["gpu_mem_limit"] == str(2**30)
    batch, options = config_of(site.on.registry.starters["chicken"])
    assert (batch, list(options)) == (4, ["cuda"])


@pytest.mark.parametrize(
    ("name", "size"), [("pig-thorough", (96, 64)), ("pig", (1056, 32))], ids=["attends", "wide"]
)
def test_what_cannot_be_padded_is_run_as_it_is(site, name, size):
    version = site.on.registry.starters[name]
    batch = np.random.default_rng(0).integers(0, 256, (1, *size[::-1], 3), np.uint8)
    expected = onnx_runtime.load(site.on.registry.read(version, [GRAPH])[GRAPH])(batch)
    assert site.on.engines().engine(version)(batch) == pytest.approx(expected, abs=1e-3)
    (session,) = sessions_of(site, version)
    assert site.client.get_model_config(session.name).config.max_batch_size == 1


def test_a_model_other_than_the_default_keeps_to_one_replica_until_that_is_down(site, tmp_path):
    version = site.on.registry.starters["pig"]
    with Triton(tmp_path / "a") as first, Triton(tmp_path / "b") as second:
        replicas = triton.Triton([first.address, second.address])
        engine = TritonEngines(site.on.registry, replicas, 120, 1000, GPU).engine(version)
        for _ in range(2):
            try_out(engine)
        spare, home = sorted([first, second], key=lambda server: len(server.models()))
        assert (spare.models(), home.models()) == (set(), {version.record.label})
        home.stop()
        try_out(engine)
        assert spare.models() == {version.record.label}


def test_a_promoted_model_is_loaded_when_asked_for_and_unloaded_when_idle(site):
    registry = site.on.registry
    promoted, other = registry.starters["chicken"], registry.starters["chicken-thorough"]
    known = [*registry.starters.values(), *registry.defaults.values()]
    patient, hasty = (site.on.engines(None, idle_seconds) for idle_seconds in (1000, 0))
    site.on.engines().prove(promoted)
    for _ in range(2):
        patient.keep([promoted, other], known)
    defaults = {"quick-pig:1", "quick-chicken:1"}
    eventually(lambda: site.server.models() == defaults | {promoted.record.label})

    def uses():
        return sessions_of(site, promoted)[0].inference_stats.success.count

    for _ in range(2):  # It is in use.
        before = uses()
        site.on.engines().prove(promoted)
        eventually(lambda before=before: uses() > before)  # Triton may answer before it counts.
        hasty.keep([promoted], known)
    assert uses() >= 3
    hasty.keep([promoted], known)
    eventually(lambda: site.server.models() == defaults)
