"""A new starter is offered to a farm that has hand counts, and doesn't replace its model.

A hand count tells the alerts how far one model's counts are off. With another model they would
lose that, and watch the pen less well until the farmer counts again.
"""

from collections.abc import Collection

from sqlalchemy import Connection, select

from barncount.domain.species import Species
from barncount.inference.repository import STARTER_SUFFIX
from barncount.server.registry.registry import ModelRegistry
from barncount.server.store.models import Version, versions_where
from barncount.server.store.promotions import KEPT, InForce, Target, promote
from barncount.server.store.schema.book import entries
from barncount.server.store.schema.columns import EVERY, LIVE
from barncount.server.store.schema.farms import cameras, pens
from barncount.server.store.schema.frames import frames, results
from barncount.server.store.schema.models import models, promotions


def keep_hand_counted_farms(connection: Connection, species: Species) -> None:
    """Call it in the transaction that makes a new starter ready, before it does."""
    stored = versions_where(
        connection, models.c.farm_id == EVERY, models.c.ready, models.c.species == species
    )
    starters = [v for v in stored if v.record.name.partition(STARTER_SUFFIX)[0] == species]
    promoted = select(promotions.c.farm_id, promotions.c.camera_id).filter_by(species=species)
    has_a_model = {Target(*row) for row in connection.execute(promoted)}
    if not starters or Target() in has_a_model:
        return
    hand_counted = select(pens.c.farm_id).join(entries).where(entries.c.kind == "hand_count")
    with_species = select(pens.c.farm_id).filter_by(species=species, removed=False)
    by_label = {version.record.label: version for version in stored}
    for farm_id in connection.scalars(hand_counted.intersect(with_species)).all():
        if Target(farm_id) not in has_a_model:
            used = _last_used(connection, farm_id, has_a_model, by_label)
            promote(connection, [Target(farm_id)], by_label.get(used, starters[-1]), at=KEPT)


def offers(
    connection: Connection, registry: ModelRegistry, in_force: InForce, farm_id: int
) -> dict[Version, Version]:
    """Each starter that the farm could switch to, with the earlier one that it is on."""
    found = {}
    for species in registry.defaults:
        if (Target(farm_id), species) in in_force:
            starter = registry.starters[species]
            current = registry.serving(connection, in_force, Target(farm_id), species)
            if current.farm_id == EVERY and current.id < starter.id:
                found[starter] = current
    return found


def _last_used(
    connection: Connection, farm_id: int, has_a_model: Collection[Target], labels: Collection[str]
) -> str:
    """Which of the labels last counted a camera that has no model of its own, or else ""."""
    live = select(frames.c.captured_at, results.c.model).join(
        results, (results.c.frame_id == frames.c.id) & (results.c.pass_id == LIVE)
    )
    newest = [
        (row.captured_at, row.model)
        for camera in connection.scalars(select(cameras.c.id).filter_by(farm_id=farm_id)).all()
        if Target(farm_id, camera) not in has_a_model
        for row in connection.execute(
            live.where(frames.c.camera_id == camera).order_by(frames.c.captured_at.desc()).limit(1)
        )
        if row.model in labels
    ]
    return str(max(newest, default=(0, ""))[1])
