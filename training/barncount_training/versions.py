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

from barncount.common.errors import ModelError
from barncount.inference import onnx_runtime
from barncount.inference.cells import SIDE_MULTIPLE
from barncount.inference.engine import Engine, load_model
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.record import Credit, Record
from barncount.inference.repository import (
    CARD,
    CONFIG,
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
from barncount_training.evaluation.calibration import as_accurate, calibrate
from barncount_training.evaluation.predictions import Prediction, predict, summarise
from barncount_training.export import check_parity, export_graph, save_compactly
from barncount_training.networks.network import Network
from barncount_training.plan import Plan
from barncount_training.quantise import quantise
from barncount_training.seen import write_seen


def load_weights(network: Network, model: Model) -> None:
    try:
        network.load_state_dict(load_file(model.folder / WEIGHTS))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{model.record.label} has no usable weights: {error}") from error


def write_version(
    network: Network, plan: Plan, sampler: Sampler, effort: dict[str, float]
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
        engine, _ = load_model(draft)
        record = _calibrated(_record(network, plan, effort), plan, engine)
        if network.has_int8_form and plan.recipe.try_int8:
            quantise(graph, _varied_batches(sampler), draft / INT8_GRAPH)
            record = _with_int8_if_better(record, plan, draft)
        channels = engine(np.zeros((1, SIDE_MULTIPLE, SIDE_MULTIPLE, 3), np.uint8)).shape[3]
        if not plan.recipe.starter:
            used = (e.path for part in plan.corpus for e in part.training + part.set_aside)
            write_seen(draft, used, plan.parent)
        (draft / WEIGHTS).write_bytes(save(weights))
        (draft / CONFIG).write_text(triton_config(record, channels), "utf-8")
        (draft / CARD).write_text(model_card(record, plan.recipe.card), "utf-8")
        (draft / RECORD).write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
        for path in draft.rglob("*.*"):  # The checkpoint goes next, so these must be on disk.
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        return Model(draft.rename(plan.repository / f"{record.name}-v{record.version}"), record)


def _record(network: Network, plan: Plan, effort: dict[str, float]) -> Record:
    taken = [v for name, v in list_versions([plan.repository, STARTERS]) if name == plan.name]
    parent = plan.parent.record if plan.parent else None
    credits = [
        Credit(part.source.labels, part.source.role, len(part.training), part.source.credit)
        for part in plan.corpus
    ]
    settings = network.first_settings(plan.recipe)
    if parent:
        learnt = parent.settings
        settings = replace(settings, min_score=learnt.min_score, summed_from=learnt.summed_from)
        if learnt.animal_size and settings.animal_size:  # A short run teaches no other sizes.
            sizes = {"animal_size": learnt.animal_size, "accepted_sizes": learnt.accepted_sizes}
            settings = replace(settings, **sizes)
    return Record(
        name=plan.name,
        version=max(taken, default=0) + 1,
        species=plan.species,
        architecture=plan.architecture,
        design=msgspec.to_builtins(plan.design),
        parameters=sum(weight.numel() for weight in network.parameters()),
        settings=settings,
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


def _predictions(record: Record, plan: Plan, engine: Engine) -> dict[str, list[Prediction]]:
    ensemble = Ensemble((Member(engine, record),))
    parts = [part for part in plan.corpus if part.set_aside]
    return {part.source.labels: list(predict(part.set_aside, ensemble)) for part in parts}


def _calibrated(record: Record, plan: Plan, engine: Engine) -> Record:
    predictions = _predictions(record, plan, engine)
    settings = calibrate(list(predictions.values()), record)
    metrics = {
        source: summarise([each.recounted(settings) for each in made])
        for source, made in predictions.items()
    }
    return replace(record, settings=settings, metrics=metrics)


def _with_int8_if_better(record: Record, plan: Plan, draft: Path) -> Record:
    exact, rounded = onnx_runtime.load(draft / GRAPH), onnx_runtime.load(draft / INT8_GRAPH)
    if _seconds_a_picture(rounded) < 0.9 * _seconds_a_picture(exact):
        predictions = _predictions(record, plan, rounded)
        metrics = {source: summarise(made) for source, made in predictions.items()}
        if as_accurate(metrics, record.metrics):
            return replace(record, int8_metrics=metrics)
    (draft / INT8_GRAPH).unlink()
    return record
