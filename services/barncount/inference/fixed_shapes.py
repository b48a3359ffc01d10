"""Rewrite a graph to take one shape of batch, as a GPU plans its convolutions for each shape.

A smaller input lies in the top left corner. Before each layer that looks at its neighbours, the
rest is set to zero, which is what that layer sees beyond the edge of an input. So the padding
changes no cell. The cells come back in float16, which halves them.
"""

from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from barncount.common.errors import ModelError
from barncount.domain.species import Species
from barncount.inference.cells import BOX, INPUT, OUTPUT, STRIDE, proposals
from barncount.inference.record import Record
from barncount.vision.arrays import Floats, Pixels

SIDES = "sides"
"""A second input: each picture's height and width before it was padded."""


class Shape(NamedTuple):
    width: int
    height: int
    batch: int


SHAPES = (Shape(512, 288, 16), Shape(768, 448, 8), Shape(768, 768, 4), Shape(1024, 576, 4))
"""The second holds a first pass over a 16:9 picture, and the third holds any tile."""


def shapes_for(record: Record) -> tuple[Shape, ...]:
    """None for a network that pools or attends over its whole input, as padding would change it."""
    is_local = record.architecture.startswith("mobilenet") and record.design.get("gates") is False
    return SHAPES if is_local else ()


def padded(batch: Pixels, shape: Shape) -> dict[str, NDArray[Any]]:
    count, height, width, _ = batch.shape
    pixels = np.zeros((count, shape.height, shape.width, 3), np.uint8)
    pixels[:, :height, :width] = batch
    return {INPUT: pixels, SIDES: np.full((count, 2), (height, width), np.int32)}


def unpadded(output: NDArray[Any], batch: Pixels, species: Species) -> Floats:
    """The cells that the original graph gives for that batch."""
    cells = output[:, : batch.shape[1] // STRIDE, : batch.shape[2] // STRIDE].astype(np.float32)
    cells += _origins(cells.shape[1:], species)
    return cells


def with_fixed_shape(graph: bytes, species: Species, shape: Shape) -> onnx.ModelProto:
    """It takes up to `shape.batch` pictures, and always works on that many."""
    try:
        model = onnx.load_from_string(graph)
        _Rewriter(model, shape).rewrite(species)
    except Exception as error:  # Protobuf's and ONNX's errors share no narrower base.
        raise ModelError(f"its graph can't be given a fixed shape: {error}") from error
    return model


def _origins(shape: tuple[int, ...], species: Species) -> Floats:
    """Boxes travel as offsets from their cells, as float16 has only half pixels beyond 512."""
    origins = np.zeros(shape, np.float32)
    if species == "pig":
        rows, columns = np.indices(shape[:2])[..., None] * STRIDE
        proposals(origins)[..., BOX] = np.stack([columns, rows, columns, rows], axis=-1)
    return origins


class _Rewriter:
    def __init__(self, model: onnx.ModelProto, shape: Shape) -> None:
        self._graph, self._shape = model.graph, shape
        self._dims = _dims_of_tensors(model, shape)
        self._nodes: list[onnx.NodeProto] = []
        self._masks: dict[tuple[int, ...], str] = {}

    def rewrite(self, species: Species) -> None:
        width, height, batch = self._shape
        count = self._add("Shape", INPUT, end=1)
        # The last picture is repeated to fill the batch.
        rows = self._add("Min", np.arange(batch), self._add("Sub", count, np.array([1])))
        pixels, sides = (
            self._add("Gather", self._add("Cast", name, to=TensorProto.FLOAT), rows)
            for name in (INPUT, SIDES)
        )
        sides = self._add("Reshape", sides, np.array([batch, 2, 1, 1]))
        for node in self._graph.node:
            node.input[:] = [pixels if name == INPUT else name for name in node.input]
            node.output[:] = ["whole" if name == OUTPUT else name for name in node.output]
            if any(a.name == "kernel_shape" and max(a.ints) > 1 for a in node.attribute):
                mask = self._mask(sides, self._dims[node.input[0]][2:])
                node.input[0] = self._add("Mul", node.input[0], mask)
            self._nodes.append(node)
        grid = height // STRIDE, width // STRIDE, self._dims[OUTPUT][-1]
        offsets = self._add("Sub", "whole", _origins(grid, species))
        wanted = self._add("Slice", offsets, np.array([0]), count)
        self._nodes.append(helper.make_node("Cast", [wanted], [OUTPUT], to=TensorProto.FLOAT16))

        tensor = helper.make_tensor_value_info
        nodes = helper.make_graph(
            self._nodes,
            self._graph.name,
            [
                tensor(INPUT, TensorProto.UINT8, ["batch", height, width, 3]),
                tensor(SIDES, TensorProto.INT32, ["batch", 2]),
            ],
            [tensor(OUTPUT, TensorProto.FLOAT16, ["batch", *grid])],
            self._graph.initializer,
        )
        self._graph.CopyFrom(nodes)

    def _mask(self, sides: str, size: tuple[int, ...]) -> str:
        """1 within each picture and 0 beyond it, for a map with that many rows and columns."""
        if size not in self._masks:
            corners = np.indices(size, np.float32) * (self._shape.height // size[0])
            within = self._add("Cast", self._add("Less", corners, sides), to=TensorProto.FLOAT)
            self._masks[size] = self._add("ReduceMin", within, np.array([1]))
        return self._masks[size]

    def _add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        output, names = f"fixed/{len(self._nodes)}", []
        for index, each in enumerate(inputs):
            names.append(each if isinstance(each, str) else f"{output}/{index}")
            if not isinstance(each, str):
                self._graph.initializer.append(numpy_helper.from_array(each, names[-1]))
        self._nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output


def _dims_of_tensors(model: onnx.ModelProto, shape: Shape) -> dict[str, tuple[int, ...]]:
    dims = [shape.batch, shape.height, shape.width, 3]
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info(INPUT, TensorProto.UINT8, dims))
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    return {
        tensor.name: tuple(dim.dim_value for dim in tensor.type.tensor_type.shape.dim)
        for tensor in (*graph.value_info, *graph.output)
    }
