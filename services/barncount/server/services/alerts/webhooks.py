"""Tell webhooks of alerts, at least once and in order, signed as Standard Webhooks describes."""

import asyncio
import base64
import hmac
import json
import time
import uuid
from typing import Any

import httpx
from google.protobuf.json_format import MessageToDict
from sqlalchemy import Connection, delete, func, insert, select, update

from barncount.cameras.address import TIMEOUT_SECONDS, AddressRule, CameraUrl
from barncount.cameras.tls import tls_context
from barncount.common.errors import CameraError
from barncount.domain.times import HOUR, SECOND, now
from barncount.server.services.alerts.messages import alert_message
from barncount.server.store.alerts import alerts_where
from barncount.server.store.database import Database
from barncount.server.store.deadlines import is_due
from barncount.server.store.schema.alerts import alerts, deliveries, webhooks
from barncount.server.store.vault import Vault

SECRET_PREFIX = "whsec_"
_AT_ONCE, _MAX_ATTEMPTS = 32, 35  # About a day.
_HARMLESS_IN_HTML = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}


def announce(connection: Connection, event: str, alert_id: int) -> None:
    """In the transaction that changes the alert, so that none is lost."""
    (row,) = alerts_where(connection, alerts.c.id == alert_id)
    alert = MessageToDict(alert_message(row), preserving_proto_field_name=True)
    body = json.dumps({"type": f"alert.{event}", "alert": alert}).translate(_HARMLESS_IN_HTML)
    delivery = {"event_id": uuid.uuid4().hex, "body": body, "attempts": 0, "due_at": 0}
    for webhook_id in connection.scalars(
        select(webhooks.c.id).filter_by(farm_id=row.farm_id)
    ).all():
        connection.execute(insert(deliveries).values(webhook_id=webhook_id, **delivery))


class Sender:
    def __init__(self, database: Database, vault: Vault, rule: AddressRule) -> None:
        self._database, self._vault, self._rule = database, vault, rule

    def step(self) -> bool:
        firsts = select(func.min(deliveries.c.id)).group_by(deliveries.c.webhook_id)
        due = select(deliveries, webhooks.c.sealed_url, webhooks.c.sealed_secret).join(webhooks)
        due = due.where(deliveries.c.id.in_(firsts), is_due(deliveries.c.due_at, HOUR))
        with self._database.read() as connection:
            if not connection.execute(due.limit(1)).first():
                return False
        with self._database.write() as connection:
            locking = due.order_by(deliveries.c.due_at).limit(_AT_ONCE)
            rows = connection.execute(
                locking.with_for_update(of=deliveries, skip_locked=True)
            ).all()
            taken = update(deliveries).where(deliveries.c.id.in_([row.id for row in rows]))
            connection.execute(taken.values(due_at=now() + 6 * TIMEOUT_SECONDS * SECOND))
        faults = asyncio.run(self._send_all(rows))
        with self._database.write() as connection:
            for row, fault in zip(rows, faults, strict=True):
                connection.execute(
                    update(webhooks).filter_by(id=row.webhook_id).values(fault=fault)
                )
                if fault and row.attempts + 1 < _MAX_ATTEMPTS:
                    again = {
                        "attempts": row.attempts + 1,
                        "due_at": now() + min(HOUR, SECOND << row.attempts),
                    }
                    connection.execute(update(deliveries).filter_by(id=row.id).values(again))
                else:
                    connection.execute(delete(deliveries).filter_by(id=row.id))
        return True

    async def _send_all(self, rows: Any) -> list[str]:
        return await asyncio.gather(*map(self._send, rows))

    async def _send(self, row: Any) -> str:
        """Returns the fault, if any. The libraries' own texts might quote the url."""
        text, secret = self._vault.open(row.sealed_url), self._vault.open(row.sealed_secret)
        if not (text and secret):
            return "it was stored under another encryption key; make it again"
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                url = CameraUrl.parse(text)
                address = (await asyncio.to_thread(self._rule.resolve, url))[0]
                status = await _post(
                    url, address, row.body, _signed(row.event_id, row.body, secret)
                )
        except CameraError as error:
            return str(error)
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL):
            return "it can't be reached, or doesn't answer in time"
        return "" if 200 <= status < 300 else f"it answers with HTTP status {status}"


def _signed(event_id: str, body: str, secret: str) -> dict[str, str]:
    moment, key = str(int(time.time())), base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{event_id}.{moment}.{body}".encode(), "sha256"))
    return {
        "webhook-id": event_id,
        "webhook-timestamp": moment,
        "webhook-signature": f"v1,{signature.decode()}",
    }


async def _post(url: CameraUrl, address: str, body: str, headers: dict[str, str]) -> int:
    """To the very address that was checked. It follows no redirect and reads no body."""
    async with (
        httpx.AsyncClient(
            timeout=None, trust_env=False, verify=tls_context(), auth=url.login
        ) as client,
        client.stream(
            "POST",
            httpx.URL(url.origin + url.target).copy_with(host=address),
            content=body,
            headers=headers | {"Host": url.authority, "Content-Type": "application/json"},
            extensions={"sni_hostname": url.host},
        ) as response,
    ):
        return response.status_code
