"""The record of who changed what, and when. Nothing edits or deletes it."""

from sqlalchemy import Connection, insert

from barncount.common.text import printable
from barncount.domain.access import Grant
from barncount.domain.times import now
from barncount.server.store.schema.access import audit


def note(connection: Connection, grant: Grant, farm_id: int, text: str) -> None:
    """Call it in the transaction that makes the change. `farm_id` may be `EVERY`.

    Write the text as "Removed pen 3". Whoever reads the farm sees it, so it must hold no secret.
    """
    row = {"farm_id": farm_id, "at": now(), "who": grant.who, "text": printable(text)}
    connection.execute(insert(audit), row)
