"""What training runs and recounts share: a request that may be repeated, and a state."""

import uuid
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from sqlalchemy import Connection, Row, Table, func, insert, select, update

from barncount.common.errors import ServiceError
from barncount.domain import names
from barncount.domain.times import now
from barncount.server.store.database import lock
from barncount.server.store.lookup import FarmRow, not_found
from barncount.server.store.schema.farms import farms

Task: TypeAlias = Row[*tuple[Any, ...]]
"""A row of `runs` or `recounts`, with its farm's name as `farm` and its `time_zone`."""
OPEN = ("queued", "running")
_MAX_OPEN, _MAX_REQUEST_ID = 20, 200


class Tasks:
    def __init__(self, table: Table, kind: Literal["run", "recount"]) -> None:
        self._table, self._kind = table, kind
        self.query = select(table, farms.c.name.label("farm"), farms.c.time_zone).join(farms)

    def name(self, task: Task) -> str:
        return names.child_name(task.farm, self._kind, task.id)

    def by_id(self, connection: Connection, number: int, for_update: bool = False) -> Task | None:
        query = self.query.where(self._table.c.id == number)
        locking = query.with_for_update(of=self._table, key_share=True)
        return connection.execute(locking if for_update else query).first()

    def find(
        self, connection: Connection, farm: str, number: int, for_update: bool = False
    ) -> Task:
        task = self.by_id(connection, number, for_update)
        if task is None or task.farm != farm:
            raise not_found(names.child_name(farm, self._kind, number))
        return task

    def before(
        self, connection: Connection, farm: FarmRow, number: int, limit: int
    ) -> Sequence[Task]:
        columns = self._table.c
        query = self.query.where(columns.farm_id == farm.id, columns.id < number)
        return connection.execute(query.order_by(columns.id.desc()).limit(limit)).all()

    def open(self, connection: Connection) -> Sequence[Task]:
        columns = self._table.c
        return connection.execute(
            self.query.where(columns.state.in_(OPEN)).order_by(columns.id)
        ).all()

    def repeated(
        self, connection: Connection, farm: FarmRow, request_id: str, spec: dict[str, Any]
    ) -> Task | None:
        """The task that this request id made before. Other requests wait until the commit."""
        if len(request_id) > _MAX_REQUEST_ID or not request_id.isprintable():
            raise ServiceError(
                "INVALID_ARGUMENT", f"a request id is up to {_MAX_REQUEST_ID} printable characters"
            )
        lock(connection, f"{self._kind}s of {farm.id}")
        columns = self._table.c
        query = self.query.where(columns.farm_id == farm.id, columns.request_id == request_id)
        task = connection.execute(query).first()
        if task and task.spec != spec:
            raise ServiceError(
                "ALREADY_EXISTS", f"that request id made {self.name(task)}, with other settings"
            )
        return task

    def create(
        self,
        connection: Connection,
        farm: FarmRow,
        request_id: str,
        spec: dict[str, Any],
        **more: Any,
    ) -> Task:
        self._require_room(connection, farm.id)
        row = {"farm_id": farm.id, "request_id": request_id or uuid.uuid4().hex, "spec": spec}
        statement = insert(self._table).values(
            **row, state="queued", message="", created_at=now(), **more
        )
        return self.find(
            connection, farm.name, connection.scalars(statement.returning(self._table.c.id)).one()
        )

    def change(self, connection: Connection, task: Task, **values: Any) -> Task:
        connection.execute(update(self._table).filter_by(id=task.id).values(values))
        return self.find(connection, task.farm, task.id)

    def may_cancel(self, task: Task) -> bool:
        """False where it is cancelled already."""
        if task.state not in (*OPEN, "cancelled"):
            raise ServiceError("FAILED_PRECONDITION", f"{self.name(task)} has {task.state} already")
        return task.state in OPEN

    def may_resume(self, connection: Connection, task: Task) -> bool:
        """False where it is under way already."""
        if task.state == "succeeded":
            raise ServiceError("FAILED_PRECONDITION", f"{self.name(task)} has succeeded already")
        if task.state not in OPEN:
            self._require_room(connection, task.farm_id)
        return task.state not in OPEN

    def _require_room(self, connection: Connection, farm_id: int) -> None:
        columns = self._table.c
        waiting = select(func.count()).where(columns.farm_id == farm_id, columns.state.in_(OPEN))
        if connection.scalars(waiting).one() >= _MAX_OPEN:
            raise ServiceError(
                "RESOURCE_EXHAUSTED", f"the farm has {_MAX_OPEN} {self._kind}s under way"
            )
