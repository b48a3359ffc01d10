"""Keep a few chunks of each recount with the workers, and switch history when none is left."""

from redis import Redis
from sqlalchemy import Connection, select, update

from barncount.common.background import Loop
from barncount.domain.times import SECOND, now
from barncount.server.queue import notifications
from barncount.server.queue.celery_app import TaskQueue
from barncount.server.store import chunks
from barncount.server.store.database import Database
from barncount.server.store.deadlines import is_due
from barncount.server.store.recounts import RECOUNTS, switch
from barncount.server.store.schema.tasks import chunks as table
from barncount.server.store.tasks import OPEN, Task

_AHEAD = 4
_MAX_ATTEMPTS = 5


class RecountDispatcher:
    def __init__(self, database: Database, redis: Redis, queue: TaskQueue, lease: float) -> None:
        self._database, self._redis, self._queue = database, redis, queue
        self._lease = int(lease * SECOND)
        self.loop = Loop("recount dispatcher", self._step, rest=1)

    def _step(self) -> None:
        with self._database.read() as connection:
            ids = [recount.id for recount in RECOUNTS.open(connection)]
        # With no worker at work, sending overdue chunks again would only fill Redis.
        resend = bool(ids) and not self._queue.waiting()
        for recount_id in ids:
            due: list[int] = []
            pens: set[int] = set()
            with self._database.write() as connection:
                recount = RECOUNTS.by_id(connection, recount_id, for_update=True)
                if recount is None or recount.state not in OPEN:
                    continue
                if self._top_up(connection, recount):
                    due = self._lease_due(connection, recount, resend)
                else:
                    done = {"state": "succeeded", "message": "", "frames": recount.frames_done}
                    pens = switch(connection, RECOUNTS.change(connection, recount, **done), True)
            for chunk_id in due:
                self._queue.send(chunk_id)
            if pens:
                notifications.announce(self._redis, notifications.PENS_CHANGED, pens)

    def _top_up(self, connection: Connection, recount: Task) -> bool:
        """Keep a chunk waiting for each busy worker, or four. Returns whether any chunk is left."""
        holders = connection.scalars(select(table.c.key_id).filter_by(recount_id=recount.id)).all()
        waiting = holders.count(None)
        wanted = max(_AHEAD, len(holders) - waiting) - waiting
        cut = sum(chunks.cut_chunk(connection, recount) for _ in range(wanted))
        return bool(holders or cut)

    def _lease_due(self, connection: Connection, recount: Task, resend: bool) -> list[int]:
        own, overdue = table.c.recount_id == recount.id, is_due(table.c.leased_until)
        chunks.let_go(connection, own, overdue, table.c.key_id.is_not(None))
        free = (own, table.c.key_id.is_(None))
        if connection.scalar(select(table.c.id).where(*free, table.c.attempts >= _MAX_ATTEMPTS)):
            reason = recount.message or "its worker died"
            message = f"some frames failed {_MAX_ATTEMPTS} times: {reason}"
            RECOUNTS.change(connection, recount, state="failed", message=message)
            chunks.let_go(connection, own)
            return []
        due = update(table).where(*free, overdue if resend else table.c.leased_until == 0)
        leased = due.values(leased_until=now() + self._lease).returning(table.c.id)
        return sorted(connection.scalars(leased))
