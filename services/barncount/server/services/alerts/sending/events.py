"""Queue what has happened to alerts, for each webhook and destination of their farm."""

import json
import uuid
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from google.protobuf.json_format import MessageToDict
from sqlalchemy import Connection, insert, select

from barncount.domain.names import farm_name
from barncount.server.services.alerts.messages import alert_message
from barncount.server.services.alerts.sending.channels import MQTT
from barncount.server.services.alerts.sending.notices import cut_pause_short, queue_notices
from barncount.server.store.alerts import alerts_where
from barncount.server.store.destinations import covers
from barncount.server.store.schema.alerts import alerts, deliveries, destinations, webhooks

Step: TypeAlias = Literal["opened", "acknowledged", "resolved"]
_HARMLESS_IN_HTML = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}


def announce(connection: Connection, farm_id: int, changes: Mapping[int, Step]) -> None:
    """`changes` is by alert. Call it in the transaction that makes them, so that none is lost."""
    rows = alerts_where(connection, alerts.c.id.in_(changes))[::-1]
    events: list[dict[str, Any]] = [
        {
            "type": f"alert.{changes[row.id]}",
            "farm": farm_name(row.farm),
            "alert": MessageToDict(alert_message(row), preserving_proto_field_name=True),
        }
        for row in rows
    ]
    hooks = connection.scalars(select(webhooks.c.id).filter_by(farm_id=farm_id)).all()
    if hooks:
        bodies = (json.dumps(event).translate(_HARMLESS_IN_HTML) for event in events)
        posts = [{"event_id": uuid.uuid4().hex, "body": body} for body in bodies]
        connection.execute(
            insert(deliveries).values(attempts=0, due_at=0),
            [post | {"webhook_id": hook} for hook in hooks for post in posts],
        )
    wanting = select(destinations).where(destinations.c.alerts, covers(farm_id))
    told = connection.execute(wanting).all()
    queue_notices(
        connection,
        [
            (destination.id, event)
            for destination in told
            for event in events
            if destination.service == MQTT or event["type"] != "alert.acknowledged"
        ],
    )
    if any(row.kind == "crowding" and changes[row.id] == "opened" for row in rows):
        cut_pause_short(connection, [destination.id for destination in told])
