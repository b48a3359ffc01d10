"""Find model versions. Each is a folder NAME-vVERSION that Triton can load as a model."""

import filecmp
import logging
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from barncount.common.errors import ModelError
from barncount.inference.record import Record
from barncount.inference.reference import NAME, Label, Reference

RECORD = "model.json"
GRAPH = "1/model.onnx"
INT8_GRAPH = "1/model.int8.onnx"
CONFIG = "config.pbtxt"
CARD = "README.md"
SEEN = "seen.txt"
WEIGHTS = "weights.safetensors"
FILES = (GRAPH, INT8_GRAPH, CONFIG, CARD, SEEN, WEIGHTS, RECORD)
"""In the order of writing."""
STARTER_SUFFIX = "-starter"
"""Added to a starter's name where another model has its name and version."""

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the starters inside the package; a checkout has them at its root.
_IN_CHECKOUT = _PACKAGE.parent.name == "services"
STARTERS = _PACKAGE.parents[1] / "model_repository" if _IN_CHECKOUT else _PACKAGE / "starters"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    folder: Path
    record: Record


def own_repository() -> Path:
    """Where the user's models are kept."""
    return Path(os.environ.get("BARNCOUNT_MODEL_REPOSITORY") or "models")


def list_versions(roots: Sequence[Path]) -> dict[Label, Path]:
    """The folder of each complete (name, version). An earlier root hides a later one."""
    return {
        (found[1], int(found[2])): record.parent
        for root in reversed(roots)
        for record in root.glob(f"*/{RECORD}")
        if (found := re.fullmatch(rf"({NAME.pattern})-v([0-9]+)", record.parent.name))
    }


def find_model(reference: str | None, species: str, also_in: Sequence[Path] = ()) -> Model:
    """A bare name is its newest version, and no name is the species' own, such as `pig`.

    A user's model keeps its label when a release brings a starter with the same one.
    """
    wanted, starters = Reference.parse(reference or species), list_versions([STARTERS])
    own = list_versions([*also_in, own_repository()])
    hidden = {(name + STARTER_SUFFIX, v): starters[name, v] for name, v in own.keys() & starters}
    folders = starters | hidden | own
    if not (label := wanted.resolve({each: each for each in folders})):
        raise ModelError(_why_missing(wanted, starters, folders))
    model = read_model(folders[label])
    if label in own:
        _warn_if_taken_for_a_starter(model, wanted, starters)
    elif label in hidden:
        model = Model(model.folder, replace(model.record, name=label[0]))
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


def _why_missing(wanted: Reference, starters: Collection[Label], known: Collection[Label]) -> str:
    name, number, own = wanted.name, wanted.version, own_repository()
    if number and number < (newest := dict(sorted(starters)).get(name, 0)):
        return (
            f"{name}:{number} came with an earlier release, and this one has {name}:{newest}. "
            f"Use that, or fetch {name}:{number} from an installation that has it with "
            f"`barncount models download farms/FARM {name}:{number}`, or copy the earlier "
            f"release's folder {name}-v{number} into {own}"
        )
    asked = name if number is None else f"{name}:{number}"
    found = ", ".join(f"{name}:{version}" for name, version in sorted(known))
    return f"no model '{asked}' in {own} or the starters (found: {found})"


def _warn_if_taken_for_a_starter(
    model: Model, wanted: Reference, starters: Mapping[Label, Path]
) -> None:
    if not (folder := wanted.resolve({folder: label for label, folder in starters.items()})):
        return
    starter = read_model(folder).record
    same_graph = filecmp.cmpfiles(folder, model.folder, [GRAPH], shallow=False)[0]
    if not (same_graph and starter.settings == model.record.settings):
        is_hidden = (own_repository() / folder.name / RECORD).exists()
        _log.warning(
            "Using %s from %s, which is not this release's starter. The starter is %s.",
            model.record.label,
            model.folder,
            f"{starter.name}{STARTER_SUFFIX * is_hidden}:{starter.version}",
        )
