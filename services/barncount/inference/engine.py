"""Run a model's graph in this process."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from barncount.common.errors import BarncountError, ModelError
from barncount.inference import cells
from barncount.inference.repository import GRAPH, INT8_GRAPH
from barncount.vision.arrays import Floats, Pixels

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # After the opt-out, which it reads as it loads.

Engine: TypeAlias = Callable[[Pixels], Floats]
"""A batch of pixels to its cells. Each call uses one core, and threads may call it at once."""

_CPU = "CPUExecutionProvider"
_GPUS: dict[str, dict[str, str]] = {
    # By default cuDNN would time every algorithm anew for each shape of picture.
    "CUDAExecutionProvider": {"cudnn_conv_algo_search": "HEURISTIC"},
    "MIGraphXExecutionProvider": {},
}


def load_model(folder: Path) -> Engine:
    return load_graph(folder / graph_to_run(has_int8=(folder / INT8_GRAPH).exists()))


def graph_to_run(has_int8: bool) -> str:
    """The float graph on a GPU where ONNX Runtime offers one; on a CPU, the int8 graph if any."""
    return INT8_GRAPH if has_int8 and not _gpus() else GRAPH


def load_graph(graph: Path | bytes, use_gpu: bool = True) -> Engine:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan and a buffer for every shape.
    try:
        session = onnxruntime.InferenceSession(
            graph, options, [*(_gpus() if use_gpu else []), _CPU]
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        name = graph if isinstance(graph, Path) else "its graph"
        raise ModelError(f"{name} can't be loaded: {error}") from error

    def run(batch: Pixels) -> Floats:
        output: Floats = session.run([cells.OUTPUT], {cells.INPUT: batch})[0]
        return output

    return run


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


def _gpus() -> list[tuple[str, dict[str, str]]]:
    return [gpu for gpu in _GPUS.items() if gpu[0] in onnxruntime.get_available_providers()]
