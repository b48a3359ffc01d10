"""ModelService."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from google.protobuf.json_format import ParseDict
from sqlalchemy import Connection

from barncount.client.wire import SPECIES, timestamp
from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.access import Grant
from barncount.server.registry.choice import find_target
from barncount.server.registry.engines import Engines
from barncount.server.registry.lineage import farms_behind
from barncount.server.registry.offers import offers
from barncount.server.registry.registry import ModelRegistry, is_thorough
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.rpc.streaming import pieces_of
from barncount.server.store import promotions
from barncount.server.store.audit import note
from barncount.server.store.database import Database
from barncount.server.store.lookup import FarmRow, camera_names, find_farm
from barncount.server.store.models import Version, share, versions_where, visible_to
from barncount.server.store.promotions import Target
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.models import models
from barncount.v1 import models_pb2 as pb


class ModelService:
    descriptor = pb.DESCRIPTOR.services_by_name["ModelService"]

    def __init__(self, database: Database, registry: ModelRegistry, engines: Engines) -> None:
        self._database, self._registry, self._engines = database, registry, engines

    @needs("read")
    def list_models(self, request: pb.ListModelsRequest, grant: Grant) -> pb.ListModelsResponse:
        name, page = grant.farm(request.farm), Page(request, Number, 0)
        with self._database.read() as connection:
            farm = find_farm(connection, name)
            wanted = visible_to(farm.id), models.c.id > page.after
            found = versions_where(connection, *wanted, limit=page.limit)
            versions, token = page.cut(found, lambda version: version.id)
            messages = self._messages(connection, farm, versions)
        return pb.ListModelsResponse(models=messages, next_page_token=token)

    @needs("manage")
    def promote_model(
        self, request: pb.PromoteModelRequest, grant: Grant
    ) -> pb.PromoteModelResponse:
        with self._database.read() as connection:
            target, reference = _target(connection, grant, request.target), request.model
            owner = target.farm_id
            if target == Target() and "/" in reference:
                farm, reference = grant.child(reference, "model")
                owner = find_farm(connection, farm).id
            version = self._registry.find(connection, owner, reference)
        if is_thorough(version):
            raise ServiceError(
                "FAILED_PRECONDITION",
                f"{version.record.label} is too slow to count every frame; use it for a recount",
            )
        if not version.verdict.get("passed"):
            raise ServiceError(
                "FAILED_PRECONDITION",
                f"{version.record.label} didn't pass its gate: {version.verdict.get('reason')}",
            )
        self._engines.prove(version)
        with self._database.write() as connection:
            promotions.promote(connection, [target], version)
            text = f"Promoted the model {version.record.label} to {request.target}"
            note(connection, grant, target.farm_id, text)
            if target == Target():
                share(connection, version)
        return pb.PromoteModelResponse(model=version.record.label)

    @needs("manage")
    def roll_back_model(
        self, request: pb.RollBackModelRequest, grant: Grant
    ) -> pb.RollBackModelResponse:
        with self._database.write() as connection:  # A trial, to learn what must be loaded first.
            restored = self._roll_back(connection, grant, request.target)
            connection.rollback()
        for version in set(restored.values()):
            self._engines.prove(version)
        with self._database.write() as connection:
            if self._roll_back(connection, grant, request.target) != restored:
                raise ServiceError("ABORTED", "another change came between; look, and try again")
        return pb.RollBackModelResponse(serving={n: v.record.label for n, v in restored.items()})

    @needs("manage")
    async def download_model(
        self, request: pb.DownloadModelRequest, grant: Grant
    ) -> AsyncIterator[pb.DownloadModelResponse]:
        def zipped() -> bytes:
            with self._database.read() as connection:
                farm = find_farm(connection, grant.farm(request.farm))
                version = self._registry.find(connection, farm.id, request.model)
                others = farms_behind(connection, version) - {EVERY, farm.id}
            if others and grant.farms is not None:
                raise ServiceError(
                    "PERMISSION_DENIED",
                    f"{version.record.label} has learnt from another farm's pictures, so it is "
                    "for counting and not for download",
                )
            return self._registry.zipped(version)

        for piece in pieces_of(await asyncio.to_thread(zipped)):
            yield pb.DownloadModelResponse(chunk=piece)

    def _roll_back(self, connection: Connection, grant: Grant, name: str) -> dict[str, Version]:
        target = _target(connection, grant, name)
        if not (changed := promotions.roll_back(connection, target)):
            raise ServiceError("FAILED_PRECONDITION", f"{name} has no promotion to roll back")
        note(connection, grant, target.farm_id, f"Rolled back the model of {name}")
        farm = "" if target == Target() else grant.scope(name, "camera")[0]
        in_force = self._registry.in_force(connection, [target.farm_id])
        cameras = camera_names(connection, target.farm_id)
        return {
            _name(each, farm, cameras): self._registry.serving(connection, in_force, each, species)
            for each, species in changed
        }

    def _messages(
        self, connection: Connection, farm: FarmRow, versions: Sequence[Version]
    ) -> list[pb.Model]:
        in_force = self._registry.in_force(connection, [farm.id])
        offered = offers(connection, self._registry, in_force, farm.id)
        cameras, serves = camera_names(connection, farm.id), defaultdict(list)
        for (target, _), model_id in in_force.items():
            serves[model_id].append(_name(target, farm.name, cameras))
        return [
            pb.Model(
                label=each.record.label,
                species=SPECIES[each.record.species],
                architecture=each.record.architecture,
                shared=each.shared,
                verdict=ParseDict(each.verdict, pb.Verdict()) if each.farm_id == farm.id else None,
                serves=serves[each.id],
                create_time=timestamp(each.created_at),
                starter=each in self._registry.starters.values(),
                offered_instead_of=offered[each].record.label if each in offered else "",
            )
            for each in versions
        ]


def _target(connection: Connection, grant: Grant, name: str) -> Target:
    if name != names.DEFAULT:
        return find_target(connection, grant, name)
    if not grant.reaches(None):
        raise ServiceError("PERMISSION_DENIED", "only a key for all farms can change the default")
    return Target()


def _name(target: Target, farm: str, cameras: dict[int, str]) -> str:
    if target.camera_id != EVERY:
        return names.camera_name(farm, cameras[target.camera_id])
    return names.DEFAULT if target == Target() else names.farm_name(farm)
