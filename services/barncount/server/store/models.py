"""Model versions: whose each is, and who may see it. Their files are in the object store."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select, update

from barncount.common.errors import ServiceError
from barncount.domain.times import Micros, now
from barncount.inference.record import Record
from barncount.inference.repository import GRAPH
from barncount.server.store.database import upsert
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.models import models

MODELS = "models"


@dataclass(frozen=True)
class Version:
    id: int
    farm_id: int = field(compare=False)
    record: Record = field(compare=False)
    digests: dict[str, str] = field(compare=False)
    """Each file's SHA-256, by its path."""
    shared: bool = field(compare=False)
    ready: bool = field(compare=False)
    verdict: dict[str, Any] = field(compare=False)
    created_at: Micros = field(compare=False)

    @property
    def folder(self) -> str:
        return f"{MODELS}/{self.farm_id}/{self.record.name}-v{self.record.version}"

    @property
    def served_as(self) -> str:
        """Its name on Triton. The digest tells apart two farms' models of the same name."""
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
            row.ready,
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


def reserve(
    connection: Connection, farm_id: int, record: Record, digests: Mapping[str, str] | None = None
) -> Version | None:
    """Add a row that is not ready yet. Returns None if the farm already has that label."""
    row = {"farm_id": farm_id, "name": record.name, "version": record.version}
    statement = upsert(connection, models).values(
        **row,
        species=record.species,
        shared=farm_id == EVERY,
        ready=False,
        record=msgspec.to_builtins(record),
        digests=digests or {},
        verdict={"passed": farm_id == EVERY},
        created_at=now(),
    )
    new_id = connection.scalar(statement.on_conflict_do_nothing().returning(models.c.id))
    return None if new_id is None else versions_by_id(connection, [new_id])[new_id]


def next_number(connection: Connection, farm_id: int, name: str) -> int:
    """It also follows the versions of a shared model of that name, so that no label repeats."""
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
