"""What each destination has yet to be told. Alerts that wait together become one message."""

import asyncio
import json
from collections.abc import Collection, Sequence
from itertools import takewhile

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from barncount.common.errors import CameraError
from barncount.domain.times import MINUTE, now
from barncount.server.services.alerts.sending.channels import MQTT, full_url
from barncount.server.services.alerts.sending.courier import Courier
from barncount.server.services.alerts.sending.outbox import OTHER_KEY, Outbox, Queued
from barncount.server.services.alerts.sending.wording import Event
from barncount.server.store.database import Database
from barncount.server.store.deadlines import is_due
from barncount.server.store.destinations import DestinationRow
from barncount.server.store.schema.alerts import destinations, notices
from barncount.server.store.vault import Vault

_FIRST_PAUSE, _LONGEST_PAUSE = MINUTE, 15 * MINUTE
_MOST_IN_ONE = 2000


def queue_notices(connection: Connection, events: Sequence[tuple[int, Event]]) -> None:
    """Each with its destination's id."""
    if rows := [{"destination_id": to, "body": json.dumps(event)} for to, event in events]:
        connection.execute(insert(notices).values(attempts=0, due_at=0), rows)


def queue_summary(connection: Connection, destination_id: int, event: Event) -> None:
    """It replaces an unsent one. Behind a receiver that is down, they would pile up for ever."""
    own = delete(notices).filter_by(destination_id=destination_id)
    connection.execute(own.where(notices.c.body.startswith('{"type": "summary"')))
    queue_notices(connection, [(destination_id, event)])


def cut_pause_short(connection: Connection, destination_ids: Collection[int]) -> None:
    """For an alert that can't wait."""
    pause, until = destinations.c.pause, destinations.c.paused_until
    longer = update(destinations).where(destinations.c.id.in_(destination_ids), pause > 0)
    connection.execute(longer.values(pause=_FIRST_PAUSE, paused_until=until - pause + _FIRST_PAUSE))


class NoticeOutbox(Outbox):
    receivers, receiver_id, at_once = destinations, notices.c.destination_id, 3

    def __init__(
        self, database: Database, vault: Vault, courier: Courier, mail_url: str | None
    ) -> None:
        super().__init__(database)
        self.vault, self.courier, self.mail_url = vault, courier, mail_url

    def deliver(self, destination: DestinationRow, events: Sequence[Event]) -> str:
        """At once, ahead of what is queued. Returns the fault, if any."""
        if not (typed := self.vault.open(destination.sealed_url)):
            return OTHER_KEY
        try:
            return self.courier.deliver(full_url(typed, self.mail_url), events)
        except CameraError as error:
            return str(error)

    async def send(self, receiver: Queued, batch: Sequence[Queued]) -> str:
        events = [json.loads(row.body) for row in batch]
        return await asyncio.to_thread(self.deliver, receiver, events)

    def conditions(self) -> list[ColumnElement[bool]]:
        return [is_due(destinations.c.paused_until, _LONGEST_PAUSE)]

    def batch_from(self, connection: Connection, first: Queued) -> Sequence[Queued]:
        """A summary goes alone."""
        if not _is_alert(first):
            return [first]
        own = select(notices).filter_by(destination_id=first.destination_id).order_by("id")
        return list(takewhile(_is_alert, connection.execute(own.limit(_MOST_IN_ONE)).all()))

    def after_sending(self, receiver: Queued, batch: Sequence[Queued]) -> dict[str, int]:
        """While alerts keep coming, each pause is twice as long as the last."""
        if receiver.service == MQTT or not _is_alert(batch[0]):
            return {}
        was_quiet = now() > receiver.paused_until + _LONGEST_PAUSE
        pause = _FIRST_PAUSE if was_quiet else min(2 * receiver.pause, _LONGEST_PAUSE)
        return {"pause": pause, "paused_until": now() + pause}


def _is_alert(row: Queued) -> bool:
    return "alert" in json.loads(row.body)
