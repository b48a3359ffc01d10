"""Start waiting runs and notice dead ones: on Celery workers, or as Kubernetes Jobs."""

from typing import TYPE_CHECKING

from sqlalchemy import select

from barncount.common.errors import SettingsError
from barncount.domain.times import SECOND, now
from barncount.server.queue.celery_app import TaskQueue
from barncount.server.store.database import Database
from barncount.server.store.deadlines import is_due
from barncount.server.store.runs import JOB_LEASES, RUNS, claim, held_by, release
from barncount.server.store.schema.tasks import runs
from barncount.server.store.tasks import OPEN, Task

if TYPE_CHECKING:
    from barncount.server.services.training.kubernetes_jobs import Jobs


class CeleryRunner:
    def __init__(self, database: Database, queue: TaskQueue, lease: float) -> None:
        self._database, self._queue, self._lease = database, queue, int(lease * SECOND)
        self._listening_since = self._last_step = 0

    def step(self) -> None:
        with self._database.read() as connection:
            late = RUNS.query.where(runs.c.state.in_(OPEN), is_due(runs.c.leased_until))
            overdue = connection.execute(late.order_by(runs.c.id)).all()
        # No job could report while this service or its database was away.
        if abs(now() - self._last_step) > self._lease + 2 * SECOND:
            self._listening_since = now()
        self._last_step = now()
        has_listened = now() - self._listening_since > JOB_LEASES * self._lease
        for run in overdue:
            if run.state == "running" and has_listened:
                self._fail_if_silent(run)
        waiting = [run for run in overdue if run.state == "queued"]
        if waiting and not self._queue.waiting():
            for run in waiting:
                self._send(run)

    def _send(self, run: Task) -> None:
        with self._database.write() as connection:
            if RUNS.find(connection, run.farm, run.id, for_update=True).state == "queued":
                RUNS.change(connection, run, leased_until=now() + self._lease)
        self._queue.send(run.id)

    def _fail_if_silent(self, run: Task) -> None:
        with self._database.write() as connection:
            held = held_by(connection, run.key_id, for_update=True)
            if held and held.leased_until == run.leased_until:
                release(connection, held, "failed", "its worker died, or stopped answering")


class KubernetesRunner:
    def __init__(self, database: Database, jobs: "Jobs", at_once: int) -> None:
        self._database, self._jobs, self._at_once = database, jobs, at_once

    def step(self) -> None:
        with self._database.read() as connection:
            under_way = RUNS.open(connection)
            left_behind = RUNS.query.where(runs.c.job.is_not(None), runs.c.state != "running")
            ended = connection.execute(left_behind).all()
        for run in ended:
            if run.state != "failed":  # A failed one stays for a while, for the sake of its log.
                self._jobs.delete(run.job)
            with self._database.write() as connection:
                if (
                    connection.scalar(select(runs.c.job).filter_by(id=run.id).with_for_update())
                    == run.job
                ):
                    RUNS.change(connection, run, job=None)
        running = [run for run in under_way if run.state == "running"]
        for run in running:
            if reason := self._jobs.fault(run.job) if run.job else "it has no Job":
                with self._database.write() as connection:
                    if held := held_by(connection, run.key_id, for_update=True):
                        release(connection, held, "failed", reason)
        waiting = [run for run in under_way if run.state == "queued"]
        for run in waiting[: max(0, self._at_once - len(running))]:
            self._start(run)

    def _start(self, waiting: Task) -> None:
        # If this commit fails, the Job's key never existed, and it ends as it starts.
        with self._database.write() as connection:
            if claimed := claim(connection, waiting.id, 0):
                run, secret = claimed
                try:
                    job = self._jobs.create(run.id, secret, run.spec["minutes"])
                    RUNS.change(connection, run, job=job, message="waiting for its pod")
                except SettingsError as error:
                    release(connection, run, "failed", str(error))
