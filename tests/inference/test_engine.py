import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

from barncount.common.errors import BarncountError, ModelError
from barncount.inference import engine, onnx_runtime, open_vino
from barncount.inference.cells import COVER
from barncount.inference.repository import GRAPH, find_model
from tests import scenes

PIG_GRAPH = find_model(None, "pig").folder / GRAPH


@pytest.fixture
def _needs_open_vino():
    if not find_spec("openvino"):
        pytest.skip("OpenVINO is installed only on x86-64 Linux")


@pytest.mark.usefixtures("_needs_open_vino")
def test_the_engines_agree_while_threads_share_one():
    batches = [scenes.pen(size=(side, 192), length=70)[0][None] for side in (256, 320)] * 3
    exact = onnx_runtime.load(PIG_GRAPH)
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(open_vino.load(PIG_GRAPH.read_bytes()), batches))
    for batch, cells in zip(batches, outputs, strict=True):
        assert cells[..., COVER].max() > 0.9
        np.testing.assert_allclose(cells[..., COVER], exact(batch)[..., COVER], atol=0.1)


@pytest.mark.usefixtures("_needs_open_vino")
@pytest.mark.parametrize("load", [onnx_runtime.load, open_vino.load])
def test_a_damaged_graph_is_a_model_error(load):
    with pytest.raises(ModelError, match="can't be loaded"):
        engine.try_out(load(PIG_GRAPH.read_bytes()[:1000]))


@pytest.mark.usefixtures("_needs_open_vino")
def test_open_vino_never_loads_its_telemetry():
    script = f"""
import sys, pathlib
from barncount.inference import engine, open_vino
engine.try_out(open_vino.load(pathlib.Path({str(PIG_GRAPH)!r})))
print([name for name in sys.modules if "openvino" in name and "telemetry" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.usefixtures("_needs_open_vino")
def test_the_first_call_to_open_vino_runs_alone_and_later_ones_together():
    """Two first calls deadlock only now and then, so this watches whether they overlap."""
    script = f"""
import pathlib, sys, threading, time, types
from concurrent.futures import ThreadPoolExecutor
from barncount.inference import engine, open_vino
compiled, ready = open_vino._compiled, threading.Barrier(2)

def watched(graph):
    request = compiled(graph)
    def infer(inputs):
        sys.stdout.write("(")
        time.sleep(1)
        output = request.infer(inputs)
        sys.stdout.write(")")
        return output
    ready.wait()
    return types.SimpleNamespace(infer=infer)

open_vino._compiled = watched
run = open_vino.load(pathlib.Path({str(PIG_GRAPH)!r}))
with ThreadPoolExecutor(2) as pool:
    for _ in range(2):
        list(pool.map(engine.try_out, [run, run]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=90) == b"()()(())"


def test_the_engine_can_be_chosen(monkeypatch):
    batch = scenes.pen(size=(256, 192), length=70)[0][None]
    monkeypatch.setenv("BARNCOUNT_ENGINE", "onnxruntime")
    assert np.array_equal(engine.load_graph(PIG_GRAPH)(batch), onnx_runtime.load(PIG_GRAPH)(batch))
    monkeypatch.setenv("BARNCOUNT_ENGINE", "onnx")
    with pytest.raises(BarncountError, match="auto or onnxruntime"):
        engine.load_graph(PIG_GRAPH)
