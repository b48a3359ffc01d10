"""Whose pictures a model has learnt from."""

from sqlalchemy import Connection, select

from barncount.server.store.models import Version, versions_where, visible_to
from barncount.server.store.schema.models import models
from barncount.server.store.schema.tasks import runs


def farms_behind(connection: Connection, version: Version) -> set[int]:
    """The owners of the version, and of all that it was fine-tuned from."""
    parents = _parents(connection, version)
    return {version.farm_id}.union(*(farms_behind(connection, each) for each in parents))


def _parents(connection: Connection, version: Version) -> list[Version]:
    """Its run knows its parent. Failing that, any earlier model with that label might be it."""
    earlier = models.c.id < version.id
    if parent_id := connection.scalar(select(runs.c.parent_id).filter_by(model_id=version.id)):
        return versions_where(connection, earlier, models.c.id == parent_id)
    visible = versions_where(connection, earlier, visible_to(version.farm_id))
    return [each for each in visible if each.record.label == version.record.parent]
