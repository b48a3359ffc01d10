"""Stands in for Triton's native ONNX Runtime backend, which NVIDIA's wheel leaves out."""

import json
import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, args):
        name = json.loads(args["model_config"])["default_model_filename"] or "model.onnx"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = Path(args["model_repository"], args["model_version"], name)
        self.session = onnxruntime.InferenceSession(graph, options)

    def execute(self, requests):
        inputs = [{each.name(): each.as_numpy() for each in asked.inputs()} for asked in requests]
        batch = {name: np.concatenate([each[name] for each in inputs]) for name in inputs[0]}
        (cells,) = self.session.run(None, batch)
        parts = np.split(cells, np.cumsum([len(each["pixels"]) for each in inputs])[:-1])
        return [triton.InferenceResponse([triton.Tensor("cells", part)]) for part in parts]
