"""Training runs. The attempt that holds one is named by its key, which ends when it lets go."""

from typing import Any

from sqlalchemy import Connection, select

from barncount.domain.times import Micros, now
from barncount.server.store.keys import drop_task_key, task_key
from barncount.server.store.schema.tasks import runs
from barncount.server.store.tasks import Task, Tasks

RUNS = Tasks(runs, "run")
JOB_LEASES = 4
"""How many leases a training process may be silent for. Loading torch can hold up its threads."""


def claim(connection: Connection, run_id: int, lease: Micros) -> tuple[Task, str] | None:
    """The run and its key's secret. None unless it waits, so a second message is harmless."""
    run = RUNS.by_id(connection, run_id, for_update=True)
    if run is None or run.state != "queued":
        return None
    key_id, secret = task_key(connection, "job", run.farm)
    held = {"state": "running", "key_id": key_id, "leased_until": now() + lease, "model_id": None}
    return RUNS.change(connection, run, message="starting", **held), secret


def held_by(connection: Connection, key_id: int | None, for_update: bool = False) -> Task | None:
    query = RUNS.query.where(runs.c.state == "running", runs.c.key_id == key_id)
    return connection.execute(query.with_for_update(of=runs) if for_update else query).first()


def release(connection: Connection, run: Task, state: str, message: str, **more: Any) -> Task:
    drop_task_key(connection, run.key_id)
    return RUNS.change(
        connection, run, state=state, message=message[:1000], key_id=None, leased_until=0, **more
    )


def spec_by_request(connection: Connection, farm_id: int, request_id: str) -> Any:
    query = select(runs.c.spec).filter_by(farm_id=farm_id, request_id=request_id)
    return connection.scalar(query) if request_id.isprintable() else None


def folder_of(run: Task) -> str:
    """Where its checkpoint and candidate are kept, and the frames that it gathered."""
    return f"runs/{run.id}"
