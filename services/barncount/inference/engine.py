"""Run a model's graph in this process."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from barncount.errors import ModelError
from barncount.inference import cells
from barncount.vision.arrays import Floats, Pixels

Engine: TypeAlias = Callable[[Pixels], Floats]
"""A batch of pixels to its cells. Several threads may call it at once."""

_PROVIDERS: tuple[tuple[str, dict[str, str]], ...] = (
    # By default cuDNN would time every algorithm anew for each shape of picture.
    ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}),
    ("MIGraphXExecutionProvider", {}),
    ("CPUExecutionProvider", {}),
)


def load_engine(graph: Path, threads: int = 1) -> Engine:
    """An engine on the GPU where ONNX Runtime offers one. Each call uses `threads` cores."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # After the opt-out, which it reads as it loads.

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would keep a plan and a buffer for every shape.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    offered = onnxruntime.get_available_providers()
    providers = [provider for provider in _PROVIDERS if provider[0] in offered]
    try:
        session = onnxruntime.InferenceSession(graph, options, providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(f"{graph} can't be loaded: {error}") from error

    def run(batch: Pixels) -> Floats:
        output: Floats = session.run([cells.OUTPUT], {cells.INPUT: batch})[0]
        return output

    return run
