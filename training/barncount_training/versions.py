"""Turn a trained network into a model version, which appears whole or not at all."""

import os
import tempfile
import timeit
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from barncount.errors import ModelError
from barncount.inference.engine import Engine, load_graph
from barncount.inference.record import Credit, Record
from barncount.inference.repository import (
    GRAPH,
    INT8_GRAPH,
    RECORD,
    STARTERS,
    WEIGHTS,
    Model,
    list_versions,
)
from barncount.vision.arrays import Pixels
from barncount.vision.picture import Picture
from barncount_training.augment.sampler import Sampler
from barncount_training.card import model_card, triton_config
from barncount_training.evaluation import Prediction, as_accurate, calibrate, measure, predict
from barncount_training.export import check_parity, export_graph, save_compactly
from barncount_training.networks.network import Network
from barncount_training.plan import Plan
from barncount_training.quantise import quantise


def load_weights(network: Network, model: Model) -> None:
    try:
        network.load_state_dict(load_file(model.folder / WEIGHTS))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{model.record.label} has no usable weights: {error}") from error


def write_version(
    network: Network, plan: Plan, sampler: Sampler, architecture: str, effort: dict[str, float]
) -> Model:
    # Rounded to half precision before the export, so that graph and weights are one model.
    weights = {
        name: (value.half() if value.dim() > 1 else value).contiguous()
        for name, value in network.state_dict().items()
    }
    network.load_state_dict(weights)
    with tempfile.TemporaryDirectory(dir=plan.checkpoint.parent) as scratch:
        draft = Path(scratch, "version")
        (draft / GRAPH).parent.mkdir(parents=True)
        graph = export_graph(network)
        save_compactly(graph, draft / GRAPH)
        check_parity(network, draft / GRAPH, Picture.open(plan.corpus[0].training[0].path))
        quantise(graph, _varied_batches(sampler), draft / INT8_GRAPH)
        record = _calibrated(_record(network, plan, architecture, effort), plan, draft)
        if not record.int8_metrics:
            (draft / INT8_GRAPH).unlink()
        (draft / WEIGHTS).write_bytes(save(weights))
        (draft / "config.pbtxt").write_text(triton_config(record), "utf-8")
        (draft / "README.md").write_text(model_card(record, plan.recipe.card), "utf-8")
        (draft / RECORD).write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
        for path in draft.rglob("*.*"):  # The checkpoint goes next, so these must be on disk.
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        return Model(draft.rename(plan.repository / f"{record.name}-v{record.version}"), record)


def _record(network: Network, plan: Plan, architecture: str, effort: dict[str, float]) -> Record:
    taken = [v for name, v in list_versions([plan.repository, STARTERS]) if name == plan.name]
    parent = plan.parent.record if plan.parent else None
    credits = [
        Credit(part.source.labels, part.source.role, len(part.training), part.source.credit)
        for part in plan.corpus
    ]
    return Record(
        name=plan.name,
        version=max(taken, default=0) + 1,
        species=plan.species,
        architecture=architecture,
        settings=parent.settings if parent else network.settings,
        parent=parent.label if parent else None,
        training=effort,
        data=tuple(dict.fromkeys([*credits, *(parent.data if parent else ())])),
    )


def _varied_batches(sampler: Sampler) -> list[Pixels]:
    rng = np.random.default_rng(0)
    return [np.stack([sampler.scene(rng).pixels for _ in range(2)]) for _ in range(32)]


def _seconds_a_picture(engine: Engine) -> float:
    blank = np.zeros((1, 384, 640, 3), np.uint8)
    return min(timeit.repeat(lambda: engine(blank), number=1, repeat=5))


def _calibrated(record: Record, plan: Plan, folder: Path) -> Record:
    def predictions(engine: Engine) -> dict[str, list[Prediction]]:
        parts = [part for part in plan.corpus if part.set_aside]
        return {part.source.labels: list(predict(part.set_aside, engine, record)) for part in parts}

    engines = [load_graph(folder / graph, use_gpu=False) for graph in (GRAPH, INT8_GRAPH)]
    exact, rounded = map(predictions, engines)
    record = replace(record, settings=calibrate(list(exact.values()), record))
    metrics, int8_metrics = (
        {source: measure(made, record) for source, made in each.items()}
        for each in (exact, rounded)
    )
    float_time, int8_time = map(_seconds_a_picture, engines)
    keep_int8 = int8_time < 0.9 * float_time and as_accurate(int8_metrics, metrics)
    return replace(record, metrics=metrics, int8_metrics=int8_metrics if keep_int8 else {})
