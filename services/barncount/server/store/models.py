"""Model versions: whose each is, and who may see it. Their files are in the object store."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select, update

from barncount.common.errors import ServiceError
from barncount.domain.times import Micros, now
from barncount.inference.record import Record
from barncount.inference.repository import GRAPH, NAME
from barncount.server.store.database import upsert
from barncount.server.store.schema import EVERY, models, promotions

MODELS = "models"


@dataclass(frozen=True)
class Version:
    id: int
    farm_id: int = field(compare=False)
    record: Record = field(compare=False)
    digests: dict[str, str] = field(compare=False)
    """Each file's SHA-256, by its path."""
    shared: bool = field(compare=False)
    verdict: dict[str, Any] = field(compare=False)
    created_at: Micros = field(compare=False)

    @property
    def folder(self) -> str:
        return f"{MODELS}/{self.farm_id}/{self.record.name}-v{self.record.version}"

    @property
    def served_as(self) -> str:
        """Two farms may give their models one name."""
        return f"{self.record.name}-v{self.record.version}-{self.digests[GRAPH][:12]}"


def versions_where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Version]:
    rows = connection.execute(select(models).where(*conditions).order_by(models.c.id).limit(limit))
    return [
        Version(
            row.id,
            row.farm_id,
            msgspec.convert(row.record, Record),
            row.digests,
            row.shared,
            row.verdict,
            row.created_at,
        )
        for row in rows
    ]


def versions_by_id(connection: Connection, ids: Collection[int]) -> dict[int, Version]:
    found = versions_where(connection, models.c.id.in_(ids)) if ids else []
    return {version.id: version for version in found}


def visible_to(farm_id: int) -> ColumnElement[bool]:
    return models.c.ready & (models.c.shared | (models.c.farm_id == farm_id))


def find_version(connection: Connection, farm_id: int, reference: str) -> Version:
    """NAME[:VERSION], or the @ID by which a recount pins one. The farm's own name comes first."""
    if pinned := re.fullmatch("@([0-9]{1,9})", reference):
        wanted = models.c.id == int(pinned[1])
    elif named := re.fullmatch(rf"({NAME.pattern})(?::([0-9]{{1,9}}))?", reference):
        wanted = models.c.name == named[1]
        wanted &= models.c.version == int(named[2]) if named[2] else True
    else:
        raise ServiceError("INVALID_ARGUMENT", f"{reference[:80]!r} is not NAME or NAME:VERSION")
    found = versions_where(connection, visible_to(farm_id), wanted)
    if not found:
        raise ServiceError("NOT_FOUND", f"there is no model {reference}")
    in_reach = promotions.c.farm_id.in_([EVERY, farm_id])
    promoted = set(connection.scalars(select(promotions.c.model_id).where(in_reach)))
    return max(found, key=lambda v: (v.farm_id == farm_id, v.id in promoted, v.record.version))


def reserve(connection: Connection, farm_id: int, record: Record) -> Version | None:
    """Take the record's name and number, unless they are taken."""
    row = {"farm_id": farm_id, "name": record.name, "version": record.version}
    statement = upsert(connection, models).values(
        **row,
        species=record.species,
        shared=farm_id == EVERY,
        ready=False,
        record=msgspec.to_builtins(record),
        digests={},
        verdict={"passed": farm_id == EVERY},
        created_at=now(),
    )
    new_id = connection.scalar(statement.on_conflict_do_nothing().returning(models.c.id))
    return None if new_id is None else versions_by_id(connection, [new_id])[new_id]


def next_number(connection: Connection, farm_id: int, name: str) -> int:
    """After those of a shared model of that name too, so that a label means one model."""
    known = (models.c.name == name) & (models.c.shared | (models.c.farm_id == farm_id))
    return (connection.scalar(select(func.max(models.c.version)).where(known)) or 0) + 1


def make_ready(connection: Connection, version: Version) -> None:
    values = {"ready": True, "digests": version.digests, "verdict": version.verdict}
    if not connection.execute(update(models).filter_by(id=version.id).values(values)).rowcount:
        raise ServiceError("ABORTED", f"{version.record.label} took too long to publish")


def share(connection: Connection, version: Version) -> None:
    label = {"name": version.record.name, "version": version.record.version}
    others = select(models.c.id).filter_by(shared=True, **label).where(models.c.id != version.id)
    if connection.scalar(others):
        raise ServiceError("ALREADY_EXISTS", f"another shared model is {version.record.label}")
    connection.execute(update(models).filter_by(id=version.id).values(shared=True))
