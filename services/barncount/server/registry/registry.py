"""An installation's model versions: which one a name means, which one serves, and their files."""

import hashlib
import io
import re
import zipfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from sqlalchemy import Connection, select

from barncount.common.errors import ModelError, ServiceError
from barncount.domain.species import Species
from barncount.inference.record import Record
from barncount.inference.reference import THOROUGH_SUFFIX, Reference
from barncount.inference.repository import CARD, CONFIG, FILES, RECORD, STARTER_SUFFIX
from barncount.server.store.models import Version, versions_by_id, versions_where, visible_to
from barncount.server.store.objects import Objects, require_marked
from barncount.server.store.promotions import InForce, Target, in_force
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.models import models, promotions


@dataclass(frozen=True)
class ModelRegistry:
    """Made by `startup.open_registry`."""

    objects: Objects
    starters: Mapping[str, Version]
    """This release's, by their names in the package. Their stored names may differ."""
    defaults: Mapping[Species, Version]
    """What serves where nothing is promoted: the starter, unless the settings name another."""
    on_disk: Mapping[Version, Path]
    """The folders of both kinds, which are read first, as the object store may have lost them."""

    def find(self, connection: Connection, farm_id: int, reference: str) -> Version:
        """NAME[:VERSION], or the @ID by which recounts and training jobs name a version.

        A bare name prefers the farm's own, then this release's starter, then a promoted version.
        """
        if by_id := re.fullmatch("@([0-9]{1,9})", reference):
            visible = versions_where(connection, visible_to(farm_id), models.c.id == int(by_id[1]))
            version = visible[0] if visible else None
        else:
            version = self._find_by_name(connection, farm_id, reference)
        if version is None:
            raise ServiceError("NOT_FOUND", f"there is no model {reference}")
        return version

    def in_force(self, connection: Connection, farm_ids: Collection[int] | None = None) -> InForce:
        return in_force(connection, farm_ids, self.defaults, self.starters.values())

    def serving(
        self, connection: Connection, in_force: InForce, target: Target, species: Species
    ) -> Version:
        model_id, default = in_force.serving(target, species), self.defaults[species]
        if model_id == default.id:
            return default
        return versions_by_id(connection, [model_id])[model_id]

    def put(self, version: Version, files: Mapping[str, bytes]) -> Version:
        """Store its files. Returns it with their digests."""
        for path in filter(files.__contains__, FILES):
            self.objects.put(f"{version.folder}/{path}", files[path])
        return replace(version, digests={path: digest_of(files[path]) for path in files})

    def read(self, version: Version, paths: Collection[str] = FILES) -> dict[str, bytes]:
        """Those of the files that the version has, each checked against its digest."""
        return {path: self._read(version, path) for path in version.digests.keys() & set(paths)}

    def zipped(self, version: Version) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for path, content in sorted(self.read(version).items()):
                archive.writestr(f"{version.folder.rpartition('/')[2]}/{path}", content)
        return packed.getvalue()

    def _read(self, version: Version, path: str) -> bytes:
        with suppress(KeyError, OSError):
            if (
                digest_of(own := (self.on_disk[version] / path).read_bytes())
                == version.digests[path]
            ):
                return own
        content = self.objects.get(f"{version.folder}/{path}")
        if content is None or digest_of(content) != version.digests[path]:
            require_marked(self.objects)
            raise ModelError(f"{path} of {version.record.label} is missing or damaged in the store")
        return content

    def _find_by_name(self, connection: Connection, farm_id: int, text: str) -> Version | None:
        try:
            wanted = Reference.parse(text)
        except ModelError as error:
            raise ServiceError("INVALID_ARGUMENT", str(error)) from None
        found = versions_where(connection, visible_to(farm_id), models.c.name == wanted.name)
        if (starter := self.starters.get(wanted.name)) and wanted.version is None:
            found.append(starter)
        in_reach = promotions.c.farm_id.in_([EVERY, farm_id])
        promoted = set(connection.scalars(select(promotions.c.model_id).where(in_reach)))
        return wanted.resolve(
            {each: (wanted.name, each.record.version) for each in found},
            lambda each: (each.farm_id == farm_id, each == starter, each.id in promoted),
        )


def is_thorough(version: Version) -> bool:
    """A thorough starter takes seconds a picture, so it would hold up every farm's live frames."""
    name = version.record.name.partition(STARTER_SUFFIX)[0]
    return version.farm_id == EVERY and name == version.record.species + THOROUGH_SUFFIX


def relabelled(files: Mapping[str, bytes], record: Record) -> dict[str, bytes]:
    """The files under the record's label, which is also in the first line of two others."""
    lines = {CARD: f"# {record.label}", CONFIG: f'name: "{record.name}-v{record.version}"'}
    named = {
        path: re.sub(b"^.*", lines[path].encode(), files[path]) for path in lines.keys() & files
    }
    return {**files, **named, RECORD: msgspec.json.format(msgspec.json.encode(record)) + b"\n"}


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
