"""From a request's options to the versions that it means."""

from sqlalchemy import Connection

from barncount.common.errors import BarncountError, ServiceError
from barncount.domain.access import Grant
from barncount.domain.species import Species
from barncount.inference.ensemble import check_options
from barncount.server.registry.registry import ModelRegistry
from barncount.server.store.lookup import find_camera, find_farm
from barncount.server.store.models import Version
from barncount.server.store.promotions import Target
from barncount.v1.common_pb2 import CountOptions


def min_score_of(options: CountOptions) -> float | None:
    return options.min_score if options.HasField("min_score") else None


def find_target(connection: Connection, grant: Grant, resource: str) -> Target:
    """A farm or a camera."""
    farm, _, camera = grant.scope(resource, "camera")
    if not camera:
        return Target(find_farm(connection, farm).id)
    row = find_camera(connection, farm, camera)
    return Target(row.farm_id, row.id)


def choose(
    connection: Connection,
    registry: ModelRegistry,
    farm_id: int,
    options: CountOptions,
    species: Species,
    serving: Version,
) -> list[Version]:
    """The model that the options name, or else `serving`, and then the ensemble's others."""
    try:
        check_options(species, 1 + len(options.ensemble), min_score_of(options))
    except BarncountError as error:
        raise ServiceError("INVALID_ARGUMENT", str(error)) from None
    first = registry.find(connection, farm_id, options.model) if options.model else serving
    versions = [first, *(registry.find(connection, farm_id, each) for each in options.ensemble)]
    for record in (version.record for version in versions):
        if record.species != species:
            raise ServiceError(
                "INVALID_ARGUMENT", f"model {record.label} counts {record.species}s, not {species}s"
            )
    return versions
