"""Find model versions. Each is a folder NAME-vVERSION that Triton can load as a model."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from barncount.common.errors import ModelError
from barncount.inference.record import Record

RECORD = "model.json"
GRAPH = "1/model.onnx"
INT8_GRAPH = "1/model.int8.onnx"
CONFIG = "config.pbtxt"
CARD = "README.md"
SEEN = "seen.txt"
WEIGHTS = "weights.safetensors"
FILES = (GRAPH, INT8_GRAPH, CONFIG, CARD, SEEN, WEIGHTS, RECORD)
"""In the order of writing."""
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the starters inside the package; a checkout has them at its root.
_IN_CHECKOUT = _PACKAGE.parent.name == "services"
STARTERS = _PACKAGE.parents[1] / "model_repository" if _IN_CHECKOUT else _PACKAGE / "starters"


@dataclass(frozen=True)
class Model:
    folder: Path
    record: Record


def own_repository() -> Path:
    """Where the user's models are kept."""
    return Path(os.environ.get("BARNCOUNT_MODEL_REPOSITORY") or "models")


def list_versions(roots: Sequence[Path]) -> dict[tuple[str, int], Path]:
    """The folder of each complete (name, version). An earlier root hides a later one."""
    return {
        (found[1], int(found[2])): record.parent
        for root in reversed(roots)
        for record in root.glob(f"*/{RECORD}")
        if (found := re.fullmatch(rf"({NAME.pattern})-v([0-9]+)", record.parent.name))
    }


def find_model(reference: str | None, species: str, also_in: Sequence[Path] = ()) -> Model:
    """Resolve NAME[:VERSION]: a bare name is its newest version, and none is the starter."""
    repository = own_repository()
    versions = list_versions([*also_in, repository, STARTERS])
    name, _, wanted = (reference or species).partition(":")
    matches = [key for key in versions if key[0] == name and wanted in ("", str(key[1]))]
    if not matches:
        known = ", ".join(f"{name}:{version}" for name, version in sorted(versions))
        raise ModelError(
            f"no model '{reference or species}' in {repository} or the starters (found: {known})"
        )
    model = read_model(versions[max(matches)])
    if model.record.species != species:
        raise ModelError(
            f"model {model.record.label} counts {model.record.species}s, not {species}s"
        )
    return model


def read_model(folder: Path) -> Model:
    try:
        record = msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
    except (OSError, msgspec.MsgspecError) as error:
        raise ModelError(
            f"{folder / RECORD} is damaged or from a newer release: {error}"
        ) from error
    return Model(folder, record)
