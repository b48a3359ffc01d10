"""Limits on how often something may be tried. They are in the database, for every replica."""

import math
from dataclasses import dataclass

from sqlalchemy import Connection, delete

from barncount.common.errors import ServiceError
from barncount.domain.times import MINUTE, Micros, now
from barncount.server.store.database import upsert
from barncount.server.store.schema.access import password_tries as table
from barncount.server.store.tokens import digest_of


@dataclass(frozen=True)
class Throttle:
    most: int
    window: Micros
    refusal: str
    """With `{minutes}`, for the wait."""

    def count(self, connection: Connection, subject: str) -> None:
        """Count one try, or refuse it. The window starts at the first."""
        moment = now()
        connection.execute(delete(table).where(table.c.until <= moment))
        first = upsert(connection, table).values(
            digest=digest_of(subject), tries=1, until=moment + self.window
        )
        again = first.on_conflict_do_update(
            index_elements=["digest"], set_={"tries": table.c.tries + 1}
        )
        row = connection.execute(again.returning(table)).one()
        if row.tries > self.most:
            minutes = math.ceil((row.until - moment) / MINUTE)
            raise ServiceError("RESOURCE_EXHAUSTED", self.refusal.format(minutes=minutes))


def forget_tries(connection: Connection, subject: str) -> None:
    connection.execute(delete(table).filter_by(digest=digest_of(subject)))
