"""Unload Triton's idle models, and clear away what publishing left half done."""

from sqlalchemy import delete, select

from barncount.domain.times import DAY, now
from barncount.server.registry.engines import TritonEngines
from barncount.server.registry.registry import ModelRegistry, is_thorough
from barncount.server.store.database import Database
from barncount.server.store.models import versions_where
from barncount.server.store.objects import Objects
from barncount.server.store.schema.columns import EVERY
from barncount.server.store.schema.models import models
from barncount.server.store.schema.tasks import recounts, stretches
from barncount.server.store.tasks import OPEN


def keep_replicas(
    database: Database, registry: ModelRegistry, engines: TritonEngines, second_opinions: bool
) -> None:
    pinned = select(stretches.c.model_ids).join(recounts).where(recounts.c.state.in_(OPEN))
    with database.read() as connection:
        in_use = set(registry.in_force(connection).values()).union(*connection.scalars(pinned))
        known = versions_where(connection, models.c.ready)
    if second_opinions:  # Or each round would have to send them to Triton again.
        in_use |= {version.id for version in registry.starters.values() if is_thorough(version)}
    engines.keep([version for version in known if version.id in in_use], known)


def clear_unfinished(database: Database, objects: Objects) -> None:
    stale = (~models.c.ready, models.c.farm_id != EVERY, models.c.created_at < now() - DAY)
    with database.read() as connection:
        abandoned = versions_where(connection, *stale)
    for version in abandoned:
        with database.write() as connection:  # The row holds the number until its files are gone.
            if connection.execute(delete(models).filter_by(id=version.id).where(*stale)).rowcount:
                objects.delete_folder(version.folder)
