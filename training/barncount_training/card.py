"""The text files of a model version: Triton's configuration and the model card."""

from pathlib import Path

from barncount.inference import cells
from barncount.inference.record import Record
from barncount.inference.repository import GRAPH, INT8_GRAPH

# Triton picks a GPU's file by its exact compute capability.
_GPUS = "6.0 6.1 7.0 7.5 8.0 8.6 8.7 8.9 9.0 10.0 10.3 11.0 12.0 12.1".split()  # noqa: SIM905


def triton_config(record: Record, channels: int) -> str:
    return f"""\
name: "{record.name}-v{record.version}"
backend: "onnxruntime"
max_batch_size: 16
input {{ name: "{cells.INPUT}" data_type: TYPE_UINT8 dims: [-1, -1, 3] }}
output {{ name: "{cells.OUTPUT}" data_type: TYPE_FP32 dims: [-1, -1, {channels}] }}
dynamic_batching {{ }}
{_graph_by_device() if record.int8_metrics else ""}"""


def _graph_by_device() -> str:
    """As in process, a CPU runs the int8 graph and a GPU the float one."""
    gpus = (f'cc_model_filenames {{ key: "{gpu}" value: "{Path(GRAPH).name}" }}\n' for gpu in _GPUS)
    return f'default_model_filename: "{Path(INT8_GRAPH).name}"\n' + "".join(gpus)


def model_card(record: Record, notes: str) -> str:
    from_nothing = "yolo" in record.architecture or record.design.get("pretrained") is False
    start = "random weights" if from_nothing else "timm's ImageNet weights (Apache-2.0)"
    if record.architecture.startswith("dinov2"):
        start = "Meta's DINOv2-small weights (Apache-2.0), which stay frozen,"
    notes = notes.strip() and f"\n{notes.strip()}\n"
    columns = list(dict.fromkeys(name for row in record.metrics.values() for name in row))
    figures = [
        [source, graph, *(f"{row[name]:g}" if name in row else "" for name in columns)]
        for graph, metrics in (("float", record.metrics), ("int8", record.int8_metrics))
        for source, row in metrics.items()
    ]
    data = [[c.labels, c.role, str(c.pictures), c.credit or "Not stated."] for c in record.data]
    return f"""\
# {record.label}

A `{record.architecture}` that counts {record.species}s, trained from {record.parent or start} for \
{record.training["minutes"]:g} minutes ({record.training["crops"]:,.0f} crops).
{notes}
## Figures on pictures set aside from training

These pictures also chose the threshold or gain, and come from the cameras that it trained on.
Expect less on another farm.

{_table(["labels", "graph", *columns], figures)}

## Data and credits

{_table(["labels", "role", "pictures", "credit and licence"], data)}
"""


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|").replace("<", "&lt;")
