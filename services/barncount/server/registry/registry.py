"""Versions' files in the object store. Each is checked against its digest as it is read."""

import hashlib
import io
import threading
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import replace

from sqlalchemy import Connection

from barncount.common.errors import ModelError, SettingsError
from barncount.domain.species import Species
from barncount.inference.repository import FILES, GRAPH, Model
from barncount.server.store import models
from barncount.server.store.database import Database
from barncount.server.store.models import Version
from barncount.server.store.objects import Objects, require_marked
from barncount.server.store.promotions import Promoted, Target
from barncount.server.store.schema import EVERY
from barncount.server.store.schema import models as table


class ModelRegistry:
    """`built_in` are the models on this process's disk that serve where none is promoted."""

    def __init__(
        self,
        database: Database,
        objects: Objects,
        built_in: Mapping[Species, Model],
        starters: Collection[Model],
    ) -> None:
        self._others = [model for model in starters if model not in built_in.values()]
        self._database, self._objects, self._models = database, objects, built_in
        self._stocked: dict[Species, Version] = {}
        self._stocking = threading.Lock()

    def built_in(self) -> Mapping[Species, Version]:
        """They are stored like any other, so that they outlast the release that brought them.

        Call it outside any transaction, as it may write.
        """
        with self._stocking:
            for species, model in self._models.items():
                if species not in self._stocked:
                    self._stocked[species] = self._stock(model)
            while self._others:
                self._stock(self._others[-1])
                self._others.pop()
        return self._stocked

    def serving(
        self, connection: Connection, promoted: Promoted, target: Target, species: Species
    ) -> Version:
        """After `built_in`."""
        model_id = promoted.serving(target, species)
        if model_id is None:
            return self._stocked[species]
        return models.versions_by_id(connection, [model_id])[model_id]

    def put(self, version: Version, files: Mapping[str, bytes]) -> Version:
        """Returns it with its digests. Its record goes last."""
        for path in filter(files.__contains__, FILES):
            self._objects.put(f"{version.folder}/{path}", files[path])
        return replace(version, digests={path: _digest(files[path]) for path in files})

    def read(self, version: Version, paths: Collection[str] = FILES) -> dict[str, bytes]:
        """Those of the paths that it has."""
        files = {}
        for path in version.digests.keys() & set(paths):
            content = self._objects.get(f"{version.folder}/{path}")
            if content is None or _digest(content) != version.digests[path]:
                require_marked(self._objects)
                raise ModelError(
                    f"{path} of {version.record.label} is missing or damaged in the store"
                )
            files[path] = content
        return files

    def zipped(self, version: Version) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for path, content in sorted(self.read(version).items()):
                archive.writestr(f"{version.folder.rpartition('/')[2]}/{path}", content)
        return packed.getvalue()

    def _stock(self, model: Model) -> Version:
        record, files = model.record, files_of(model)
        label = (table.c.name == record.name) & (table.c.version == record.version)
        with self._database.write() as connection:
            models.reserve(connection, EVERY, record)
            (version,) = models.versions_where(connection, table.c.farm_id == EVERY, label)
        if not version.digests:
            version = self.put(version, files)
            with self._database.write() as connection:
                models.make_ready(connection, version)
        if version.digests[GRAPH] != _digest(files[GRAPH]):
            raise SettingsError(f"the installation has another {record.label} than {model.folder}")
        return version


def files_of(model: Model) -> dict[str, bytes]:
    return {path: file.read_bytes() for path in FILES if (file := model.folder / path).is_file()}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
