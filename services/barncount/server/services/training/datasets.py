"""A farm's uploaded zips."""

import hashlib
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict
from sqlalchemy import Connection, Row, delete, exists, func, insert, select

from barncount.client.wire import SPECIES_NAMES, timestamp
from barncount.common.archive import ZipLimits, check_zip
from barncount.common.errors import ServiceError
from barncount.domain.access import Grant
from barncount.domain.names import child_name
from barncount.domain.times import now
from barncount.server.store.audit import note
from barncount.server.store.database import Database, lock
from barncount.server.store.lookup import FarmRow, find_farm, not_found
from barncount.server.store.objects import Objects
from barncount.server.store.schema.models import datasets
from barncount.server.store.schema.tasks import runs
from barncount.server.store.tasks import OPEN, Task
from barncount.v1.training_pb2 import Dataset

_MAX_PER_FARM, _MAX_DESCRIPTION_BYTES = 100, 10_000


@dataclass(frozen=True)
class Datasets:
    database: Database
    objects: Objects
    max_bytes: int
    limits: ZipLimits

    def admit(self, farm: str, name: str, asked: Dataset) -> Dataset:
        """Before any of it is received."""
        if asked.species not in SPECIES_NAMES:
            raise ServiceError("INVALID_ARGUMENT", "a dataset needs a species")
        if asked.ByteSize() > _MAX_DESCRIPTION_BYTES:
            raise ServiceError("INVALID_ARGUMENT", "the dataset names too many classes")
        self.objects.require_room()
        with self.database.read() as connection:
            others = (datasets.c.farm_id == find_farm(connection, farm).id) & (
                datasets.c.name != name
            )
            if connection.scalars(select(func.count()).where(others)).one() >= _MAX_PER_FARM:
                raise ServiceError(
                    "RESOURCE_EXHAUSTED", f"the farm has {_MAX_PER_FARM} datasets; delete one"
                )
        return Dataset(
            name=child_name(farm, "dataset", name),
            species=asked.species,
            classes=asked.classes,
            label_format=asked.label_format,
            skip_rejected=asked.skip_rejected,
        )

    def store(self, grant: Grant, farm: str, name: str, dataset: Dataset, archive: Path) -> Dataset:
        check_zip(archive, self.limits)
        with archive.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.sha256(dataset.SerializeToString()))
        dataset.MergeFrom(Dataset(size_bytes=archive.stat().st_size, create_time=timestamp(now())))
        key = f"datasets/{uuid.uuid4().hex}.zip"
        self.objects.put_file(key, archive)
        with self.database.write() as connection:
            owner = find_farm(connection, farm)
            lock(connection, f"runs of {owner.id}")
            if not (earlier := _row(connection, owner, name)):
                row = {"message": MessageToDict(dataset), "digest": digest.hexdigest(), "key": key}
                connection.execute(insert(datasets).values(farm_id=owner.id, name=name, **row))
                note(connection, grant, owner.id, f"Uploaded the dataset {name}")
                return dataset
        self.objects.delete([key])
        if earlier.digest != digest.hexdigest():
            raise ServiceError(
                "ALREADY_EXISTS", f"{dataset.name} differs; delete it, or use another name"
            )
        return ParseDict(earlier.message, Dataset())

    def after(self, farm: str, name: str, limit: int) -> list[Dataset]:
        with self.database.read() as connection:
            query = select(datasets.c.message).filter_by(farm_id=find_farm(connection, farm).id)
            query = query.where(datasets.c.name > name).order_by(datasets.c.name).limit(limit)
            return [ParseDict(message, Dataset()) for message in connection.scalars(query)]

    def delete(self, grant: Grant, farm: str, name: str) -> None:
        with self.database.write() as connection:
            owner = find_farm(connection, farm)
            lock(connection, f"runs of {owner.id}")
            key, dataset = find_dataset(connection, owner, name)
            if connection.scalar(
                select(exists().where(runs.c.dataset_key == key, runs.c.state.in_(OPEN)))
            ):
                raise ServiceError("FAILED_PRECONDITION", f"a run is using {dataset.name}")
            connection.execute(delete(datasets).filter_by(key=key))
            note(connection, grant, owner.id, f"Deleted the dataset {name}")
        self.objects.delete([key])


def find_dataset(connection: Connection, farm: FarmRow, name: str) -> tuple[str, Dataset]:
    """Its object's key, and its description."""
    if not (row := _row(connection, farm, name)):
        raise not_found(child_name(farm.name, "dataset", name))
    return row.key, ParseDict(row.message, Dataset())


def dataset_of(connection: Connection, run: Task) -> Dataset:
    if not run.dataset_key:  # It learns from its cameras' own frames.
        return Dataset(species=run.spec["species"])
    message = connection.scalar(select(datasets.c.message).filter_by(key=run.dataset_key))
    if message is None:
        raise ServiceError("FAILED_PRECONDITION", "the run's dataset has been deleted")
    return ParseDict(message, Dataset())


def _row(connection: Connection, farm: FarmRow, name: str) -> Row[*tuple[Any, ...]] | None:
    return connection.execute(select(datasets).filter_by(farm_id=farm.id, name=name)).first()
