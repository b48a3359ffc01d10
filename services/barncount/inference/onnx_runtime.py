"""ONNX Runtime: the engine for GPUs, and for CPUs without bfloat16."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from barncount.common.errors import ModelError
from barncount.inference import cells
from barncount.vision.arrays import Floats, Pixels

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # After the opt-out, which it reads as it loads.

Provider: TypeAlias = tuple[str, dict[str, str]]

_GPUS: list[Provider] = [
    # By default cuDNN would time every algorithm anew for each shape of picture.
    ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}),
    ("MIGraphXExecutionProvider", {}),
]


def gpus() -> list[Provider]:
    return [gpu for gpu in _GPUS if gpu[0] in onnxruntime.get_available_providers()]


def load(graph: Path | bytes, on: Sequence[Provider] = ()) -> Callable[[Pixels], Floats]:
    """On the CPU, unless `on` names a GPU."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan and a buffer for every shape.
    try:
        session = onnxruntime.InferenceSession(graph, options, [*on, "CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        name = graph if isinstance(graph, Path) else "its graph"
        raise ModelError(f"{name} can't be loaded: {error}") from error

    def run(batch: Pixels) -> Floats:
        output: Floats = session.run([cells.OUTPUT], {cells.INPUT: batch})[0]
        return output

    return run
