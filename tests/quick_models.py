"""The starters held to one small pass, for tests that need many frames and no accuracy."""

import shutil

import msgspec
from msgspec.structs import replace

from barncount.inference.record import Settings
from barncount.inference.repository import RECORD, find_model

SIZE = (256, 128)


def write_quick_models(repository):
    """Returns the settings that make them serve."""
    settings = {"model_repository": repository}
    for species in ("pig", "chicken"):
        name = settings[f"{species}_model"] = f"quick-{species}"
        write_variant(repository, species, name, lambda _: Settings(SIZE[0] * SIZE[1], 1))
    return settings


def write_variant(repository, species, name, change):
    """A starter under another name, with the settings that `change` makes of its own."""
    starter = find_model(None, species)
    folder = shutil.copytree(starter.folder, repository / f"{name}-v1")
    record = replace(starter.record, name=name, version=1, settings=change(starter.record.settings))
    (folder / RECORD).write_bytes(msgspec.json.encode(record))
