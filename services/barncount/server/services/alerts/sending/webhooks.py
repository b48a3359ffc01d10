"""Tell webhooks of alerts, signed as Standard Webhooks describes."""

import asyncio
import base64
import hmac
import time
from collections.abc import Sequence

import httpx

from barncount.cameras.address import TIMEOUT_SECONDS, AddressRule, CameraUrl
from barncount.cameras.tls import tls_context
from barncount.common.errors import CameraError
from barncount.server.services.alerts.sending.outbox import OTHER_KEY, Outbox, Queued
from barncount.server.store.database import Database
from barncount.server.store.schema.alerts import deliveries, webhooks
from barncount.server.store.vault import Vault

SECRET_PREFIX = "whsec_"


class WebhookOutbox(Outbox):
    receivers, receiver_id, at_once = webhooks, deliveries.c.webhook_id, 32

    def __init__(self, database: Database, vault: Vault, rule: AddressRule) -> None:
        super().__init__(database)
        self._vault, self._rule = vault, rule

    async def send(self, receiver: Queued, batch: Sequence[Queued]) -> str:
        """The libraries' own texts for a fault might quote the url."""
        (row,) = batch
        text, secret = map(self._vault.open, (receiver.sealed_url, receiver.sealed_secret))
        if not (text and secret):
            return OTHER_KEY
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
