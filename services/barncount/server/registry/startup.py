"""At start-up, copy the models on disk into the store, where they outlast this release.

A stored version never changes. A model on disk is recognised by its graph, weights and settings,
and if its label belongs to a different model, it is stored under a longer name. Several services
may do this at once.
"""

import hashlib
import itertools
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeAlias

import msgspec
from sqlalchemy import Connection

from barncount.common.background import describe
from barncount.common.errors import ModelError, OutageError, ServiceError, SettingsError
from barncount.domain.species import Species
from barncount.inference.record import Record
from barncount.inference.repository import (
    CARD,
    CONFIG,
    FILES,
    RECORD,
    STARTER_SUFFIX,
    STARTERS,
    Model,
    find_model,
    list_versions,
    read_model,
)
from barncount.server.registry.offers import keep_hand_counted_farms
from barncount.server.registry.registry import ModelRegistry, digest_of, is_thorough, relabelled
from barncount.server.store.database import Database
from barncount.server.store.models import Version, make_ready, reserve, versions_where
from barncount.server.store.objects import Objects
from barncount.server.store.promotions import lock_promotions
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.models import models

_Files: TypeAlias = Mapping[str, bytes | Path]
"""The large ones stay on disk."""
_LOCAL_SUFFIX = "-local"
_LONGEST_STEM = 52  # With a suffix, a name still has 63 characters at most.
_log = logging.getLogger(__name__)


def open_registry(
    database: Database, objects: Objects, named: Mapping[Species, str | None]
) -> ModelRegistry:
    """`named` has the NAME[:VERSION] that the settings give each species, if any."""
    packaged = [read_model(folder) for _, folder in sorted(list_versions([STARTERS]).items())]
    chosen: dict[Species, Model | ModelError] = {}
    for species, reference in named.items():
        try:
            chosen[species] = find_model(reference, species)
        except ModelError as error:
            chosen[species] = error
    starter_folders = {model.folder for model in packaged}
    # The user's models go first, so that they keep their labels.
    own = [m for m in chosen.values() if isinstance(m, Model) and m.folder not in starter_folders]
    stored = {
        model.folder: _store(database, objects, model, model.folder in starter_folders)
        for model in (*own, *packaged)
    }
    starters = {model.record.name: stored[model.folder] for model in packaged}
    registry = ModelRegistry(objects, starters, {}, {v: folder for folder, v in stored.items()})
    defaults = {
        species: stored[found.folder]
        if isinstance(found, Model)
        else _only_in_the_store(database, registry, named[species], species, found)
        for species, found in chosen.items()
    }
    for version in filter(is_thorough, defaults.values()):
        raise SettingsError(f"{version.record.label} is too slow to be the default model")
    return replace(registry, defaults=defaults)


def _only_in_the_store(
    database: Database,
    registry: ModelRegistry,
    reference: str | None,
    species: Species,
    not_on_disk: ModelError,
) -> Version:
    """A setting may still name the starter of an earlier release."""
    with database.read() as connection:
        try:
            version = registry.find(connection, EVERY, reference or "")
        except ServiceError:
            raise not_on_disk from None
    if version.record.species != species:
        raise not_on_disk
    return version


def _store(database: Database, objects: Objects, model: Model, is_starter: bool) -> Version:
    digest = cache(_digest)
    for record, files in _under_each_name(model, STARTER_SUFFIX if is_starter else _LOCAL_SUFFIX):
        digests = {path: digest(file) for path, file in files.items()}
        with database.write() as connection:
            if version := _find_or_reserve(connection, record, digests):
                break
    assert version  # There is no end of names.
    try:
        written = _write_missing(objects, version, files)
    except OutageError as error:
        if not version.ready:
            raise
        _log.warning("the files of %s can't be checked: %s", record.label, describe(error))
        return version
    if written or not version.ready:
        version = replace(version, digests=version.digests | {p: digests[p] for p in written})
        with database.write() as connection:
            lock_promotions(connection)
            is_new = versions_where(connection, models.c.id == version.id, ~models.c.ready)
            if is_new and is_starter and model.record.name == record.species:
                keep_hand_counted_farms(connection, record.species)
            make_ready(connection, version)
        if version.ready:
            _log.warning("%s was missing from the object store, and is restored", record.label)
        elif record.name != model.record.name:
            _log.warning(
                "%s is stored as %s, since a different model is already %s",
                *(model.folder, record.label, model.record.label),
            )
    return version


def _under_each_name(model: Model, suffix: str) -> Iterator[tuple[Record, _Files]]:
    """Its record and files as pig, pig-starter, pig-starter2, and so on."""
    files = {path: file for path in FILES if (file := model.folder / path).is_file()}
    yield model.record, files
    small = {path: files[path].read_bytes() for path in files.keys() & {CARD, CONFIG}}
    for number in itertools.chain([""], itertools.count(2)):
        name = f"{model.record.name[:_LONGEST_STEM]}{suffix}{number}"
        record = msgspec.structs.replace(model.record, name=name)
        yield record, {**files, **relabelled(small, record)}


def _find_or_reserve(
    connection: Connection, record: Record, digests: Mapping[str, str]
) -> Version | None:
    """None if a different model has the label, even one that only a single farm sees."""
    lock_promotions(connection)
    holders = versions_where(
        connection, models.c.name == record.name, models.c.version == record.version
    )
    for version in holders:
        # A corrected card or credit makes no new version.
        paths = (version.digests.keys() | digests.keys()) - {CARD, RECORD}
        same_files = all(version.digests.get(path) == digests.get(path) for path in paths)
        if version.farm_id == EVERY and same_files and version.record.settings == record.settings:
            return version
    return None if holders else reserve(connection, EVERY, record, digests)


def _write_missing(objects: Objects, version: Version, files: _Files) -> list[str]:
    written = []
    for path, file in files.items():
        key = f"{version.folder}/{path}"
        if path in version.digests and next(objects.stream(key), None) is None:
            if isinstance(file, Path):
                objects.put_file(key, file)
            else:
                objects.put(key, file)
            written.append(path)
    return written


def _digest(file: bytes | Path) -> str:
    if isinstance(file, bytes):
        return digest_of(file)
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
