"""Stage a model version for Triton. The stored files stay as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from barncount.inference import cells
from barncount.inference.fixed_shapes import (
    SIDES,
    Shape,
    padded,
    shapes_for,
    unpadded,
    with_fixed_shape,
)
from barncount.inference.record import Record
from barncount.inference.repository import CONFIG, GRAPH
from barncount.inference.triton import Files, Replica, Session, Triton
from barncount.vision.arrays import Floats, Pixels

_CPU_BATCH = 4  # A CPU gains little from more, and each picture takes up to 180 MB.
_FILL_MICROSECONDS = 5000  # A part batch takes as long as a full one, so it waits for more.


@dataclass(frozen=True)
class GpuOptions:
    engine: Literal["cuda", "tensorrt", "tensorrt-float16"]
    arena_mb: int
    """The most working memory that one session may take."""


class CpuModel:
    def __init__(self, name: str, files: Files) -> None:
        self._session = Session(name, partial(_with_config, files, f"max_batch_size: {_CPU_BATCH}"))
        self.sessions = [self._session]

    def run(self, where: Triton | Replica, batch: Pixels, seconds: float) -> Floats:
        return where.infer(self._session, {cells.INPUT: batch}, seconds)


class GpuModel:
    """A session for each fixed shape, and one for the inputs that fit none of them.

    A model other than the default is one of many, and comes and goes. So each of its sessions
    takes smaller batches, keeps to one replica, and does without TensorRT's slow start.
    """

    def __init__(
        self, name: str, files: Files, record: Record, options: GpuOptions, is_default: bool
    ) -> None:
        on_cuda = replace(options, engine="cuda")
        self._species, self._files = record.species, files
        self._options = options if is_default else on_cuda
        session = partial(Session, is_spread=is_default)
        stem = f"{name}.{options.arena_mb}"  # Other options need another name, to be loaded anew.
        self._fixed: dict[Shape, Session] = {}
        for width, height, batch in shapes_for(record):
            shape = Shape(width, height, batch if is_default else batch // 4)
            own = f"{stem}.{width}x{height}x{shape.batch}.{self._options.engine.replace('-', '_')}"
            fixed_files = partial(self._fixed_files, own, shape)
            self._fixed[shape] = session(own, fixed_files, gives_way=True)
        # Each size of batch would be one more shape to plan for.
        alone = f"max_batch_size: 1 {optimization(stem, on_cuda)}"
        self._any_shape = session(f"{stem}.any", partial(_with_config, files, alone))
        self.sessions = [*self._fixed.values(), self._any_shape]

    def run(self, where: Triton | Replica, batch: Pixels, seconds: float) -> Floats:
        for shape, session in self._fixed.items():
            if batch.shape[1] <= shape.height and batch.shape[2] <= shape.width:
                output = where.infer(session, padded(batch, shape), seconds)
                return unpadded(output, batch, self._species)
        return where.infer(self._any_shape, {cells.INPUT: batch}, seconds)

    def _fixed_files(self, name: str, shape: Shape) -> Mapping[str, bytes]:
        model = with_fixed_shape(self._files()[GRAPH], self._species, shape)
        grid = [dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim[1:]]
        inputs = {
            cells.INPUT: f"data_type: TYPE_UINT8 dims: {[shape.height, shape.width, 3]}",
            SIDES: "data_type: TYPE_INT32 dims: [2]",
        }
        blanks = " ".join(
            f'inputs {{ key: "{key}" value {{ {kind} zero_data: true }} }}'
            for key, kind in inputs.items()
        )
        lines = [
            f"max_batch_size: {shape.batch}",
            *(f'input {{ name: "{key}" {kind} }}' for key, kind in inputs.items()),
            f'output {{ name: "{cells.OUTPUT}" data_type: TYPE_FP16 dims: {grid} }}',
            f"dynamic_batching {{ max_queue_delay_microseconds: {_FILL_MICROSECONDS} }}",
            optimization(name, self._options),
            # TensorRT builds anew for a batch that is larger or smaller than any it has seen.
            *(
                f'model_warmup {{ name: "batch of {size}" batch_size: {size} {blanks} }}'
                for size in dict.fromkeys([shape.batch, 1])
            ),
        ]
        return {CONFIG: "\n".join(lines).encode(), GRAPH: model.SerializeToString()}


def optimization(name: str, options: GpuOptions) -> str:
    """The part of a session's configuration that chooses its engine and bounds its memory."""
    arena, engines = options.arena_mb * 2**20, []
    if options.engine != "cuda":
        tensorrt = _accelerator(
            "tensorrt",
            precision_mode="FP16" if options.engine == "tensorrt-float16" else "FP32",
            max_workspace_size_bytes=arena,
            trt_engine_cache_enable=1,
            trt_engine_cache_path=f"/tmp/{name}",  # The cache doesn't tell weights apart.
        )
        engines.append(tensorrt)
    cuda = _accelerator(
        "cuda",
        gpu_mem_limit=arena,
        cudnn_conv_algo_search="HEURISTIC",
        cudnn_conv_use_max_workspace=0,
    )
    return f"optimization {{ execution_accelerators {{ {' '.join([*engines, cuda])} }} }}"


def _with_config(files: Files, settings: str) -> Mapping[str, bytes]:
    stored = files()
    return {**stored, CONFIG: stored[CONFIG] + f"\n{settings}".encode()}


def _accelerator(name: str, **parameters: str | int) -> str:
    pairs = (f'parameters {{ key: "{key}" value: "{value}" }}' for key, value in parameters.items())
    return f'gpu_execution_accelerator {{ name: "{name}" {" ".join(pairs)} }}'
