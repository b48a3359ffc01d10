"""Models that count the white squares in a picture, which takes almost no work."""

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from barncount.inference.record import Record, Settings
from barncount.inference.repository import CONFIG, GRAPH, RECORD
from barncount.vision.picture import encode_jpeg

_WIDTH, _HEIGHT = 160, 96
_CHANNELS = {
    "pig": ["white", "zero", "left", "top", "right", "bottom", "white", "white"],
    "chicken": ["white", "zero", "white"],
}


def squares(number):
    """A picture in which they count that many animals, up to 9."""
    noise = np.random.default_rng(number).integers(20, 180, (_HEIGHT // 4, _WIDTH // 4, 1))
    pixels = noise.astype(np.uint8).repeat(4, 0).repeat(4, 1).repeat(3, 2)
    for left in range(16, 16 * (number + 1), 16):
        pixels[40:48, left : left + 8] = 255
    return encode_jpeg(pixels)


def write_trivial_models(repository):
    """Returns the settings that make them serve."""
    for species, channels in _CHANNELS.items():
        name = f"trivial-{species}"
        folder = repository / f"{name}-v1"
        (folder / GRAPH).parent.mkdir(parents=True)
        onnx.save(_graph(channels), folder / GRAPH)
        (folder / CONFIG).write_text(
            "max_batch_size: 16 dynamic_batching { }\n"
            'input { name: "pixels" data_type: TYPE_UINT8 dims: [-1, -1, 3] }\n'
            f'output {{ name: "cells" data_type: TYPE_FP32 dims: [-1, -1, {len(channels)}] }}\n'
        )
        settings = Settings(first_pixels=_WIDTH * _HEIGHT, max_pixels=1)
        record = Record(
            name=name, version=1, species=species, architecture="none", settings=settings
        )
        (folder / RECORD).write_bytes(msgspec.json.encode(record))
    return {"model_repository": repository} | {f"{s}_model": f"trivial-{s}" for s in _CHANNELS}


def _graph(channels):
    node = helper.make_node
    nodes = [
        node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
        node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        node("AveragePool", ["planes"], ["means"], kernel_shape=[8, 8], strides=[8, 8]),
        node("ReduceMin", ["means", "colours"], ["grey"]),
        node("Greater", ["grey", "bright"], ["is_white"]),
        node("Cast", ["is_white"], ["white"], to=TensorProto.FLOAT),
        node("Sub", ["white", "white"], ["zero"]),
        node("Add", ["zero", "eight"], ["side"]),
        node("CumSum", ["side", "across"], ["left"], exclusive=1),
        node("CumSum", ["side", "down"], ["top"], exclusive=1),
        node("Add", ["left", "eight"], ["right"]),
        node("Add", ["top", "eight"], ["bottom"]),
        node("Concat", channels, ["stacked"], axis=1),
        node("Transpose", ["stacked"], ["cells"], perm=[0, 2, 3, 1]),
    ]
    constants = {"colours": [1], "down": 2, "across": 3}
    constants |= {"bright": np.float32(220), "eight": np.float32(8)}
    graph = helper.make_graph(
        nodes,
        "trivial",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [None, None, None, 3])],
        [helper.make_tensor_value_info("cells", TensorProto.FLOAT, [None] * 3 + [len(channels)])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
