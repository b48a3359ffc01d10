"""A queue in the database for each receiver. It is sent in order, and at least once."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

from sqlalchemy import Column, ColumnElement, Connection, Row, Table, delete, func, select, update

from barncount.domain.times import HOUR, MINUTE, SECOND, now
from barncount.server.store.database import Database
from barncount.server.store.deadlines import is_due

Queued: TypeAlias = Row[*tuple[Any, ...]]
OTHER_KEY = "it was stored under another encryption key; make it again"
_MAX_ATTEMPTS = 35  # About a day.


class Outbox(ABC):
    receivers: ClassVar[Table]
    receiver_id: ClassVar[Column[int]]
    """The column of the queue that says whom a row is for."""
    at_once: ClassVar[int]

    def __init__(self, database: Database) -> None:
        self._database, self._queue = database, self.receiver_id.table

    @abstractmethod
    async def send(self, receiver: Queued, batch: Sequence[Queued]) -> str:
        """Returns the fault, if any. It must end well within a minute."""

    def conditions(self) -> list[ColumnElement[bool]]:
        """What must hold of a receiver before it is sent anything."""
        return []

    def batch_from(self, connection: Connection, first: Queued) -> Sequence[Queued]:
        """The rows that are sent together."""
        return [first]

    def after_sending(self, receiver: Queued, batch: Sequence[Queued]) -> dict[str, int]:
        """What changes in the receiver's row once the batch has arrived."""
        return {}

    def step(self) -> bool:
        queue, receivers = self._queue, self.receivers
        firsts = select(func.min(queue.c.id)).group_by(self.receiver_id)
        due = select(queue, self.receiver_id.label("receiver")).join(receivers)
        due = due.where(queue.c.id.in_(firsts), is_due(queue.c.due_at, HOUR), *self.conditions())
        with self._database.read() as connection:
            if not connection.execute(due.limit(1)).first():
                return False
        with self._database.write() as connection:
            locking = due.order_by(queue.c.due_at).limit(self.at_once)
            rows = connection.execute(locking.with_for_update(of=queue, skip_locked=True)).all()
            taken = update(queue).where(queue.c.id.in_([row.id for row in rows]))
            connection.execute(taken.values(due_at=now() + MINUTE))
            work = [
                (
                    connection.execute(select(receivers).filter_by(id=row.receiver)).one(),
                    self.batch_from(connection, row),
                )
                for row in rows
            ]
        faults = asyncio.run(self._send_all(work))
        with self._database.write() as connection:
            for (receiver, batch), fault in zip(work, faults, strict=True):
                self._settle(connection, receiver, batch, fault)
        return True

    async def _send_all(self, work: Sequence[tuple[Queued, Sequence[Queued]]]) -> list[str]:
        return await asyncio.gather(*(self.send(*each) for each in work))

    def _settle(
        self, connection: Connection, receiver: Queued, batch: Sequence[Queued], fault: str
    ) -> None:
        queue = self._queue
        changes = {} if fault else self.after_sending(receiver, batch)
        own = update(self.receivers).filter_by(id=receiver.id)
        connection.execute(own.values(fault=fault, **changes))
        done: ColumnElement[bool] = queue.c.id.in_([row.id for row in batch])
        if fault:
            due_at = now() + min(HOUR, SECOND << batch[0].attempts)
            again = update(queue).where(done).values(attempts=queue.c.attempts + 1, due_at=due_at)
            connection.execute(again)
            done &= queue.c.attempts >= _MAX_ATTEMPTS
        connection.execute(delete(queue).where(done))
