"""OpenVINO: the engine for CPUs that compute in bfloat16."""

import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from barncount.common.errors import ModelError
from barncount.inference import cells
from barncount.vision.arrays import Floats, Pixels

_OPTIONS = {
    "INFERENCE_PRECISION_HINT": "bf16",
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    # Kernels are compiled for each shape of picture. This keeps those of about 50 shapes.
    "CPU_RUNTIME_CACHE_CAPACITY": 2000,
}
# OpenVINO sets up NumPy in a process's first call, and deadlocks if another thread calls meanwhile.
_alone, _has_run = threading.Lock(), threading.Event()


def load(graph: Path | bytes) -> Callable[[Pixels], Floats]:
    """Nothing is imported or compiled before the first call."""
    # A compiled model runs one picture at a time, so there is one for each call under way.
    idle: SimpleQueue[Any] = SimpleQueue()

    def run(batch: Pixels) -> Floats:
        try:
            request = idle.get_nowait()
        except Empty:
            request = _compiled(graph)
        try:
            with nullcontext() if _has_run.is_set() else _alone:
                output: Floats = request.infer({cells.INPUT: batch})[cells.OUTPUT]
                _has_run.set()
            return output
        finally:
            idle.put(request)

    return run


def _compiled(graph: Path | bytes) -> Any:
    # OpenVINO's model converter reports usage to Intel as it loads. This keeps it from loading.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    core = openvino.Core()
    try:
        return core.compile_model(core.read_model(graph), "CPU", _OPTIONS).create_infer_request()
    except RuntimeError as error:
        name = graph if isinstance(graph, Path) else "its graph"
        cause = str(error).strip().splitlines()[-1]
        raise ModelError(f"{name} can't be loaded: {cause}") from error
