"""Models whose graph does next to nothing, so that a benchmark times all that is around it."""

import itertools
from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from barncount.inference.record import Record, Settings
from barncount.inference.repository import GRAPH, RECORD
from barncount.vision.drawn import draw_pen
from barncount.vision.picture import encode_jpeg

SIZE = (160, 96)
_PICTURE = encode_jpeg(draw_pen("pig", 3, 2, SIZE, length=30)[0])
_unique = itertools.count()


def small_picture() -> bytes:
    return _PICTURE + b"%d" % next(_unique)  # Or it would be taken for a frozen one.


def write_trivial_models(repository: Path) -> dict[str, object]:
    """Returns the settings that make it serve. It sees ten pigs in any picture."""
    cells = np.zeros((1, SIZE[1] // 8, SIZE[0] // 8, 8), np.float32)
    for number in range(10):
        cells[0, 0, number, 2:] = 16 * number, 0, 16 * number + 12, 12, 0.9, 0.9
    constants = {"all": cells, "zero": [0, 0], "eight": [8, 8], "axes": [1, 2]}
    nodes = [
        helper.make_node("Shape", ["pixels"], ["sides"], start=1, end=3),
        helper.make_node("Div", ["sides", "eight"], ["ends"]),
        helper.make_node("Slice", ["all", "zero", "ends", "axes"], ["cells"]),
    ]
    graph = helper.make_graph(
        nodes,
        "trivial",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, None, None, 3])],
        [helper.make_tensor_value_info("cells", TensorProto.FLOAT, [1, None, None, 8])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    folder = repository / "trivial-v1"
    (folder / GRAPH).parent.mkdir(parents=True)
    onnx.save(
        helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)]),
        folder / GRAPH,
    )
    settings = Settings(first_pixels=SIZE[0] * SIZE[1], max_pixels=1)
    record = Record(
        name="trivial", version=1, species="pig", architecture="none", settings=settings
    )
    (folder / RECORD).write_bytes(msgspec.json.encode(record))
    quiet = {"second_opinions": False, "log_level": "warning"}
    return {"model_repository": repository, "pig_model": "trivial", **quiet}
