"""Models whose graph does next to nothing, so that a benchmark times all that is around it."""

from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from barncount.inference.record import Record, Settings
from barncount.inference.repository import GRAPH, RECORD

SIZE = (160, 96)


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
    return {"model_repository": repository, "pig_model": "trivial"}
