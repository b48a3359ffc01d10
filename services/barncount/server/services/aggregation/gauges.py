"""The metrics that describe the whole installation."""

from collections import Counter
from itertools import product
from typing import get_args

from sqlalchemy import func, select

from barncount.domain.species import Species
from barncount.domain.times import SECOND, now
from barncount.server import metrics
from barncount.server.registry.registry import ModelRegistry
from barncount.server.store.camera_states import State, camera_states
from barncount.server.store.database import Database
from barncount.server.store.promotions import Target
from barncount.server.store.schema.frames import backlog, frames
from barncount.server.store.schema.models import models
from barncount.server.store.schema.tasks import recounts, runs

_TASK_STATES = ("queued", "running", "succeeded", "failed", "cancelled")


def measure_work(database: Database) -> None:
    lane = backlog.c.species, backlog.c.late
    query = select(*lane, func.count(), func.min(backlog.c.frame_id)).group_by(*lane)
    with database.read() as connection:
        lanes = {(species, late): rest for species, late, *rest in connection.execute(query)}
        for species, late in product(get_args(Species), (False, True)):
            length, oldest = lanes.get((species, late), (0, None))
            arrived = connection.scalar(select(frames.c.arrived_at).filter_by(id=oldest)) or now()
            labels = species, "late" if late else "live"
            metrics.BACKLOG.labels(*labels).set(length)
            metrics.BACKLOG_AGE.labels(*labels).set(max(0, now() - arrived) / SECOND)
        for table in (runs, recounts):
            by_state = select(table.c.state, func.count()).group_by(table.c.state)
            found = {row[0]: row[1] for row in connection.execute(by_state)}
            for state in _TASK_STATES:
                metrics.TASKS.labels(table.name, state).set(found.get(state, 0))


def measure_estate(database: Database, registry: ModelRegistry) -> None:
    """It looks at every camera, so it is the slower of the two."""
    with database.read() as connection:
        states = Counter(camera.state for camera in camera_states(connection))
        in_force = registry.in_force(connection)
        defaults = [registry.serving(connection, in_force, Target(), s) for s in get_args(Species)]
        stored = connection.execute(
            select(models.c.id, models.c.species).where(models.c.ready)
        ).all()
    for state in get_args(State):
        metrics.CAMERAS.labels(state).set(states[state])
    metrics.DEFAULT_MODEL.clear()
    for record in (version.record for version in defaults):
        metrics.DEFAULT_MODEL.labels(record.species, record.name).set(record.version)
    serving = {*in_force.values(), *(version.id for version in defaults)}
    uses = Counter((row.species, "serving" if row.id in serving else "kept") for row in stored)
    for labels in product(get_args(Species), ("serving", "kept")):
        metrics.MODEL_VERSIONS.labels(*labels).set(uses[labels])
