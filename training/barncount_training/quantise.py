"""An int8 twin of an exported graph, for CPUs.

The first layers and the heads stay in float: they are cheap, and lose the most.
"""

import logging
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper
from onnxruntime import quantization

from barncount.inference.cells import INPUT
from barncount.vision.arrays import Pixels

_FLOAT_STEM_CONVOLUTIONS = 3
_LANES = 16


class _Batches(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Sequence[Pixels]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(({INPUT: batch} for batch in self._batches), None)


def quantise(model: ModelProto, batches: Sequence[Pixels], path: Path) -> None:
    """`batches` set each activation's range, so they should span the lighting to be met."""
    model = ModelProto.FromString(model.SerializeToString())
    graph = model.graph
    _pad_channels(graph)
    _use_integer_operators(graph)
    outputs = {weight.name: weight.dims[0] for weight in graph.initializer if weight.dims}
    convolutions = [index for index, node in enumerate(graph.node) if node.op_type == "Conv"]
    head = next(index for index in convolutions if outputs[graph.node[index].input[1]] < _LANES)
    logging.disable(logging.WARNING)  # Its advice, on the root logger, is for other graphs.
    try:
        with tempfile.TemporaryDirectory() as scratch:
            onnx.save(model, Path(scratch, "float.onnx"))
            quantization.quantize_static(
                Path(scratch, "float.onnx"),
                path,
                _Batches(batches),
                quant_format=quantization.QuantFormat.QOperator,
                nodes_to_quantize=[
                    node.name for node in graph.node[convolutions[_FLOAT_STEM_CONVOLUTIONS] : head]
                ],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                # Full 8-bit weights overflow on CPUs without VNNI, and would change the count.
                reduce_range=True,
                extra_options={"CalibMovingAverage": True},
            )
    finally:
        logging.disable(logging.NOTSET)


def _pad_channels(graph: GraphProto) -> None:
    """Add channels of zeros, as the fast depthwise kernels need a multiple of 16."""
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    groups = [a for node in convolutions for a in node.attribute if a.name == "group" and a.i > 1]
    padding = {group.i: -group.i % _LANES for group in groups}
    for group in groups:
        group.i += padding[group.i]
    names = {name for node in convolutions for name in node.input[1:]}
    for weight in graph.initializer:
        if weight.name in names:
            widths = [(0, padding.get(length, 0)) for length in weight.dims]
            padded = np.pad(numpy_helper.to_array(weight), widths)
            weight.CopyFrom(numpy_helper.from_array(padded, weight.name))
    graph.ClearField("value_info")


def _use_integer_operators(graph: GraphProto) -> None:
    """Rewrite the two operators that ONNX Runtime has only in float."""
    root = math.sqrt(6)
    for name, value in {"swish_shift": [3 / root], "swish_low": 0, "swish_high": root}.items():
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    weights = {weight.name: weight for weight in graph.initializer}
    producers = {node.output[0]: node for node in graph.node}
    nodes: list[NodeProto] = []
    for node in graph.node:
        y, output = next(iter(node.input), ""), node.output[0]
        if node.op_type == "HardSwish":
            # With y = x / sqrt(6), folded into the convolution, it is y * clip(y + 3 / sqrt(6)).
            for name in producers[y].input[1:]:
                scaled = numpy_helper.to_array(weights[name]) / np.float32(root)
                weights[name].CopyFrom(numpy_helper.from_array(scaled, name))
            shifted, gate = f"{output}_shifted", f"{output}_gate"
            nodes += [
                helper.make_node("Add", [y, "swish_shift"], [shifted], shifted),
                helper.make_node("Clip", [shifted, "swish_low", "swish_high"], [gate], gate),
                helper.make_node("Mul", [y, gate], [output], node.name),
            ]
        elif node.op_type == "ReduceMean":  # The squeeze of squeeze-and-excitation.
            nodes.append(helper.make_node("GlobalAveragePool", [y], [output], node.name))
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    nodes = [node for node in nodes if node.input or node.output[0] in used]
    kept = [weight for weight in graph.initializer if weight.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
