import numpy as np
import onnxruntime
import pytest
from msgspec.structs import replace

from barncount.common.errors import ModelError
from barncount.inference import onnx_runtime
from barncount.inference.fixed_shapes import (
    SHAPES,
    Shape,
    padded,
    shapes_for,
    unpadded,
    with_fixed_shape,
)
from barncount.inference.repository import GRAPH, find_model
from barncount.vision.drawn import draw_pen

SHAPE = Shape(640, 192, 3)
SIZES = [(640, 192), (32, 32), (608, 96), (64, 192)]


@pytest.fixture(scope="module", params=["pig", "chicken"])
def starter(request):
    """Its species, its own graph, and that graph with a fixed shape."""
    graph = (find_model(None, request.param).folder / GRAPH).read_bytes()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    fixed = with_fixed_shape(graph, request.param, SHAPE).SerializeToString()
    return request.param, onnx_runtime.load(graph), onnxruntime.InferenceSession(fixed, options)


def part_of_a_pen(species, width, height):
    return np.tile(draw_pen(species)[0], (1, 2, 1))[None, 100 : 100 + height, :width].copy()


@pytest.mark.parametrize("size", SIZES)
def test_padding_changes_no_cell_beyond_the_rounding_to_float16(starter, size):
    species, own, fixed = starter
    batch = part_of_a_pen(species, *size)
    cells, expected = unpadded(fixed.run(None, padded(batch, SHAPE))[0], batch, species), own(batch)
    tolerance = np.full(expected.shape, 1e-4) + 1e-3 * np.abs(expected)
    if species == "pig":  # A box is as exact at the far side as at the near one.
        tolerance[..., 2:6] = 0.13
    assert (np.abs(cells - expected) <= tolerance).all()


def test_cells_do_not_depend_on_the_rest_of_the_batch(starter):
    species, _, fixed = starter
    inputs = [padded(part_of_a_pen(species, *size), SHAPE) for size in SIZES[1:]]
    batch = {name: np.concatenate([each[name] for each in inputs]) for name in inputs[0]}
    alone = np.concatenate([fixed.run(None, each)[0] for each in inputs])
    assert np.array_equal(fixed.run(None, batch)[0], alone)


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_only_a_network_that_sees_no_further_than_its_convolutions_is_padded(species):
    record = find_model(None, species).record
    assert shapes_for(record) == SHAPES
    largest_tile = record.settings.tile + 2 * record.settings.tile_margin
    assert any(min(shape.width, shape.height) >= largest_tile for shape in SHAPES)
    for other in (
        find_model(f"{species}-thorough", species).record,
        replace(record, design={"gates": True}),
        replace(record, design={}),
        replace(record, architecture="io-yolov5"),
    ):
        assert shapes_for(other) == ()


def test_a_damaged_graph_is_the_models_fault():
    with pytest.raises(ModelError, match="can't be given a fixed shape"):
        with_fixed_shape(b"not a graph", "pig", SHAPE)
