"""Run a model's graph in this process, on the fastest engine that this machine offers."""

import os
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

import numpy as np

from barncount.common.errors import BarncountError, ModelError
from barncount.inference import cells, onnx_runtime, open_vino
from barncount.inference.repository import GRAPH, INT8_GRAPH
from barncount.vision.arrays import Floats, Pixels

Engine: TypeAlias = Callable[[Pixels], Floats]
"""A batch of pixels to its cells. Each call uses one core, and threads may call it at once."""

_SMALL_GRAPH = 16_000_000
_CPU_INFO = Path("/proc/cpuinfo")


def load_model(folder: Path) -> tuple[Engine, Engine]:
    return load_engines(folder / graph_to_run(has_int8=(folder / INT8_GRAPH).exists()))


def load_engines(graph: Path | bytes) -> tuple[Engine, Engine]:
    """An engine for pictures of any shape, and one for a camera's, whose shape repeats.

    OpenVINO compiles kernels for each new shape, which takes longer than a small graph's pass.
    """
    for_camera = load_graph(graph)
    if uses_bfloat16() and _is_small(graph):
        return onnx_runtime.load(graph), for_camera
    return for_camera, for_camera


def graph_to_run(has_int8: bool) -> str:
    """The int8 graph, if there is one, on a CPU that has no faster number format."""
    return INT8_GRAPH if has_int8 and not (onnx_runtime.gpus() or uses_bfloat16()) else GRAPH


def load_graph(graph: Path | bytes) -> Engine:
    if uses_bfloat16():
        return open_vino.load(graph)
    return onnx_runtime.load(graph, onnx_runtime.gpus())


def uses_bfloat16() -> bool:
    """Whether OpenVINO counts. In float32 it would be no faster than ONNX Runtime."""
    chosen = os.environ.get("BARNCOUNT_ENGINE") or "auto"
    if chosen not in ("auto", "onnxruntime"):
        raise BarncountError(f"BARNCOUNT_ENGINE must be auto or onnxruntime, not '{chosen}'")
    return chosen == "auto" and _offers_bfloat16() and not onnx_runtime.gpus()


def try_out(engine: Engine) -> None:
    """Raises `ModelError` unless it gives sound cells for a blank picture."""
    try:
        output = engine(np.zeros((1, cells.SIDE_MULTIPLE, cells.SIDE_MULTIPLE, 3), np.uint8))
    except BarncountError:
        raise
    except Exception as error:
        raise ModelError(f"its graph fails on a blank picture: {error}") from error
    side = cells.SIDE_MULTIPLE // cells.STRIDE
    if output.shape[:-1] != (1, side, side) or not np.isfinite(output).all():
        raise ModelError("its graph gives no sound cells for a blank picture")


def _is_small(graph: Path | bytes) -> bool:
    if isinstance(graph, bytes):
        return len(graph) < _SMALL_GRAPH
    return graph.is_file() and graph.stat().st_size < _SMALL_GRAPH


@cache
def _offers_bfloat16() -> bool:
    has_flag = _CPU_INFO.exists() and b"avx512_bf16" in _CPU_INFO.read_bytes()
    return has_flag and find_spec("openvino") is not None
