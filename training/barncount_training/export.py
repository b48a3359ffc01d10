"""A network as an ONNX graph that is shown to agree with it."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.helper import make_node
from torch import Tensor, nn

from barncount.common.errors import ModelError
from barncount.inference import onnx_runtime
from barncount.inference.cells import INPUT, OUTPUT
from barncount.inference.engine import Engine
from barncount.vision.arrays import Floats, Pixels
from barncount.vision.picture import Picture
from barncount_training.networks.network import Network

_OPSET, _IR_VERSION = 18, 10  # Within what the ONNX Runtime of the chart's Triton reads.
_LARGE_WEIGHT = 40_000
_CHECKED_SHAPES = ((1, 576, 320), (3, 96, 224), (2, 32, 32))


class _Decoded(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.encoder, self.network = network.encoder(), network

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network.decode(self.network(self.encoder(pixels)))


def torch_engine(network: Network) -> Engine:
    """Runs the network with whatever weights it has at the time."""
    decoded = _Decoded(network).eval()

    def run(pixels: Pixels) -> Floats:
        with torch.no_grad():
            cells: Floats = decoded(torch.tensor(pixels)).numpy()
        return cells

    return run


def export_graph(network: Network) -> onnx.ModelProto:
    """Batch, height and width stay free; batch norms are folded into their convolutions."""
    example = torch.zeros((2, 96, 128, 3), dtype=torch.uint8)
    free = {INPUT: ("batch", "height", "width"), OUTPUT: ("batch", "rows", "columns")}
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Decoded(network).eval(),
            (example,),
            graph,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={name: dict(enumerate(axes)) for name, axes in free.items()},
            opset_version=_OPSET,
            dynamo=False,  # Tracing takes seconds, where reasoning about shapes takes a minute.
        )
    model = onnx.load_from_string(graph.getvalue())
    model.ir_version = min(model.ir_version, _IR_VERSION)
    return model


def save_compactly(model: onnx.ModelProto, path: Path) -> None:
    """Store large weights in the 8 or 16 bits that they were rounded to. Loading widens them."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    graph, tensor = model.graph, onnx.numpy_helper.from_array
    for weight in list(graph.initializer):
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.dtype != np.float32 or values.size <= _LARGE_WEIGHT:
            continue
        steps = np.maximum(np.abs(values).max(axis=0), np.float32(1e-20)) / 127
        levels, widened = (values / steps).round(), name
        if values.ndim == 2 and np.allclose(levels, values / steps, atol=1e-3):
            values, widened = levels.astype(np.int8), f"{name}_levels"
            graph.initializer.append(tensor(steps, f"{name}_steps"))
            graph.node.insert(0, make_node("Mul", [widened, f"{name}_steps"], [name]))
        else:
            values = values.astype(np.float16)
        weight.CopyFrom(tensor(values, f"{name}_stored"))
        graph.node.insert(0, make_node("Cast", [weight.name], [widened], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)


def check_parity(network: Network, path: Path, picture: Picture) -> None:
    engine, reference = onnx_runtime.load(path), torch_engine(network)
    for batch, width, height in _CHECKED_SHAPES:
        pixels = picture.resized((width, height))
        inputs = np.stack([np.roll(pixels, 13 * index, axis=1) for index in range(batch)])
        expected, actual = reference(inputs), engine(inputs)
        # Channels differ in their units, so each is held to a share of its own range.
        tolerance = 5e-3 * np.abs(expected).max(axis=(0, 1, 2)) + 1e-4
        if actual.shape != expected.shape or not (np.abs(actual - expected) <= tolerance).all():
            raise ModelError(f"the exported graph disagrees with torch at {width} x {height}")
