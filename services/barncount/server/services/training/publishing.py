"""From a run's candidate to a version: number, files, a trial, and then one commit."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
from google.protobuf.json_format import MessageToDict
from sqlalchemy import Connection

from barncount.client.wire import SPECIES_NAMES
from barncount.common.errors import ModelError, ServiceError
from barncount.domain import names, promotion
from barncount.domain.access import Grant
from barncount.domain.species import Species
from barncount.inference.record import Record
from barncount.inference.repository import CARD, CONFIG, FILES, GRAPH, RECORD, WEIGHTS
from barncount.server.registry.engines import Engines
from barncount.server.registry.registry import ModelRegistry, relabelled
from barncount.server.services.training.cameras import cameras_of_farm
from barncount.server.services.training.datasets import dataset_of
from barncount.server.store import models, promotions
from barncount.server.store.audit import note
from barncount.server.store.database import Database
from barncount.server.store.models import Version
from barncount.server.store.promotions import Target
from barncount.server.store.runs import RUNS, held_by, release
from barncount.server.store.tasks import Task
from barncount.v1.models_pb2 import Comparison, Verdict

MAX_MODEL_BYTES = 2**30


@dataclass(frozen=True)
class Publisher:
    database: Database
    registry: ModelRegistry
    engines: Engines

    def serving(self, connection: Connection, run: Task) -> dict[str, int]:
        """The model of each of the farm's cameras of the run's species, and under "" the farm's."""
        species = species_of(connection, run)
        in_force = self.registry.in_force(connection, [run.farm_id])
        targets = {"": Target(run.farm_id), **_cameras(connection, run.farm_id, species)}
        return {name: in_force.serving(each, species) for name, each in targets.items()}

    def publish(
        self,
        run: Task,
        candidate: bytes,
        comparisons: Sequence[Comparison],
        serving: Mapping[str, int],
    ) -> None:
        files = _unzipped(candidate)
        version = self._reserve(run, files[RECORD])
        version = self.registry.put(version, relabelled(files, version.record))
        reason = promotion.objection(comparisons)
        try:
            if not reason:
                self.engines.prove(version)
        except ModelError as error:
            reason = f"it doesn't run: {error}"
        verdict = Verdict(passed=not reason, reason=reason or "", comparisons=comparisons)
        version = replace(version, verdict=MessageToDict(verdict))
        with self.database.write() as connection:
            promotions.lock_promotions(connection)
            run = require_held(connection, run.key_id, for_update=True)
            if self.serving(connection, run) != serving:
                raise ServiceError("ABORTED", "another model serves by now")
            models.make_ready(connection, version)
            promoted_to, message = _promote(connection, run, version, verdict)
            release(connection, run, "succeeded", message, progress=1, promoted_to=promoted_to)

    def _reserve(self, run: Task, record_file: bytes) -> Version:
        """A second try of one attempt keeps its number."""
        try:
            record = msgspec.json.decode(record_file, type=Record)
        except msgspec.MsgspecError as error:
            raise ModelError(f"the candidate's record is damaged: {error}") from error
        with self.database.write() as connection:
            run = require_held(connection, run.key_id, for_update=True)
            if record.species != species_of(connection, run):
                raise ModelError(f"the candidate counts {record.species}s")
            version = models.versions_by_id(connection, [run.model_id or 0]).get(run.model_id)
            while version is None:  # Another run may take the number first.
                name = run.spec["modelName"]
                number = models.next_number(connection, run.farm_id, name)
                record = msgspec.structs.replace(record, name=name, version=number)
                version = models.reserve(connection, run.farm_id, record)
            RUNS.change(connection, run, model_id=version.id)
        return version


def require_held(connection: Connection, key_id: int | None, for_update: bool = False) -> Task:
    if not (run := held_by(connection, key_id, for_update)):
        raise ServiceError("UNAUTHENTICATED", "the key's attempt at its run is over")
    return run


def species_of(connection: Connection, run: Task) -> Species:
    return SPECIES_NAMES[dataset_of(connection, run).species]


def _promote(
    connection: Connection, run: Task, version: Version, verdict: Verdict
) -> tuple[list[str], str]:
    """Only to the cameras on whose frames it was compared. Returns them, and what to tell."""
    label, targets = version.record.label, _cameras(connection, run.farm_id, version.record.species)
    proven = promotion.proven_cameras(verdict.comparisons, targets)
    if not verdict.passed:
        return [], f"{label} is not promoted: {verdict.reason}"
    if run.spec.get("keepUnpromoted"):
        return [], f"{label} passed, and waits to be promoted"
    if not proven:
        return [], f"{label} passed, but its frames name none of the farm's cameras; promote it"
    promotions.promote(connection, [targets[name] for name in proven], version)
    grant = Grant("job", frozenset([run.farm]), who=f"training run {run.id}")
    note(connection, grant, run.farm_id, f"Promoted the model {label} to {', '.join(proven)}")
    return [names.camera_name(run.farm, name) for name in proven], f"{label} is promoted"


def _cameras(connection: Connection, farm_id: int, species: Species) -> dict[str, Target]:
    found = cameras_of_farm(connection, farm_id)
    return {camera.name: camera.target for camera in found if camera.species == species}


def _unzipped(candidate: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(candidate)) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise zipfile.BadZipFile("it is compressed")
            files = {path: archive.read(path) for path in set(FILES) & set(archive.namelist())}
    except zipfile.BadZipFile as error:
        raise ModelError(f"the candidate is damaged: {error}") from error
    if missing := {GRAPH, CONFIG, CARD, WEIGHTS, RECORD} - files.keys():
        raise ModelError(f"the candidate lacks {', '.join(sorted(missing))}")
    return files
