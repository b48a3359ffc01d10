"""Turn a trained network into a model version, which appears whole or not at all."""

import os
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from barncount.errors import ModelError
from barncount.inference.engine import load_engine
from barncount.inference.record import Credit, Record
from barncount.inference.repository import GRAPH, RECORD, STARTERS, WEIGHTS, Model, list_versions
from barncount.vision.picture import Picture
from barncount_training.card import model_card, triton_config
from barncount_training.evaluation import calibrate, measure, predict
from barncount_training.export import check_parity, export_graph
from barncount_training.networks.network import Network
from barncount_training.plan import Plan


def load_weights(network: Network, model: Model) -> None:
    try:
        network.load_state_dict(load_file(model.folder / WEIGHTS))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{model.record.label} has no usable weights: {error}") from error


def write_version(
    network: Network, plan: Plan, architecture: str, effort: dict[str, float]
) -> Model:
    # Rounded to half precision before the export, so that graph and weights are one model.
    weights = {
        name: (value.half() if value.dim() > 1 else value).contiguous()
        for name, value in network.state_dict().items()
    }
    network.load_state_dict(weights)
    with tempfile.TemporaryDirectory(dir=plan.checkpoint.parent) as scratch:
        draft = Path(scratch, "version")
        export_graph(network, draft / GRAPH)
        check_parity(network, draft / GRAPH, Picture.open(plan.corpus[0].training[0].path))
        record = _calibrated(_record(network, plan, architecture, effort), plan, draft / GRAPH)
        (draft / WEIGHTS).write_bytes(save(weights))
        (draft / "config.pbtxt").write_text(triton_config(record), "utf-8")
        (draft / "README.md").write_text(model_card(record), "utf-8")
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


def _calibrated(record: Record, plan: Plan, graph: Path) -> Record:
    engine = load_engine(graph)
    predictions = {
        part.source.labels: list(predict(part.set_aside, engine, record))
        for part in plan.corpus
        if part.set_aside
    }
    record = replace(record, settings=calibrate(list(predictions.values()), record))
    return replace(
        record, metrics={name: measure(made, record) for name, made in predictions.items()}
    )
