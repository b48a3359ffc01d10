"""AlertService."""

import base64
import secrets

from sqlalchemy import delete, func, insert, select, update

from barncount.cameras.address import AddressRule, CameraUrl
from barncount.common.errors import CameraError, ServiceError
from barncount.domain.access import Grant
from barncount.domain.names import child_name
from barncount.domain.times import FOREVER, now
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.services.alerts.messages import alert_message
from barncount.server.services.alerts.sending.events import announce
from barncount.server.services.alerts.sending.webhooks import SECRET_PREFIX
from barncount.server.store.alerts import alerts_where
from barncount.server.store.audit import note
from barncount.server.store.database import Database
from barncount.server.store.lookup import find_farm, not_found
from barncount.server.store.schema.alerts import alerts, webhooks
from barncount.server.store.schema.farms import farms
from barncount.server.store.vault import Vault
from barncount.v1 import alerts_pb2 as pb

_MAX_WEBHOOKS = 5
_OPENED = alerts.c.opened_at.is_not(None)


class AlertService:
    descriptor = pb.DESCRIPTOR.services_by_name["AlertService"]

    def __init__(self, database: Database, vault: Vault, rule: AddressRule) -> None:
        self._database, self._vault, self._rule = database, vault, rule

    @needs("read")
    def list_alerts(self, request: pb.ListAlertsRequest, grant: Grant) -> pb.ListAlertsResponse:
        page, only = Page(request, Number, FOREVER), grant.farms
        with self._database.read() as connection:
            if request.farm:
                only = frozenset([find_farm(connection, grant.farm(request.farm)).name])
            wanted = [_OPENED, alerts.c.id < page.after]
            wanted += [] if only is None else [farms.c.name.in_(only)]
            wanted += [] if request.include_resolved else [alerts.c.resolved_at.is_(None)]
            found, token = page.cut(
                alerts_where(connection, *wanted, limit=page.limit), lambda row: row.id
            )
        return pb.ListAlertsResponse(alerts=map(alert_message, found), next_page_token=token)

    @needs("keep")
    def acknowledge_alert(
        self, request: pb.AcknowledgeAlertRequest, grant: Grant
    ) -> pb.AcknowledgeAlertResponse:
        farm, number = grant.numbered(request.name, "alert")
        with self._database.write() as connection:
            farm_id = find_farm(connection, farm).id
            wanted = alerts.c.id == number, alerts.c.farm_id == farm_id, _OPENED
            unseen = update(alerts).where(*wanted, alerts.c.acknowledged_at.is_(None))
            is_new = connection.execute(unseen.values(acknowledged_at=now())).rowcount
            if not (found := alerts_where(connection, *wanted)):
                raise not_found(request.name)
            alert = alert_message(found[0])
            if is_new:
                announce(connection, farm_id, {number: "acknowledged"})
                note(connection, grant, farm_id, f"Acknowledged alert {number}: {alert.title}")
        return pb.AcknowledgeAlertResponse(alert=alert)

    @needs("manage")
    def create_webhook(
        self, request: pb.CreateWebhookRequest, grant: Grant
    ) -> pb.CreateWebhookResponse:
        farm = grant.farm(request.farm)
        try:
            if not request.url.lower().startswith(("http://", "https://")):
                raise CameraError("its url must start with https:// or http://")
            self._rule.check_unresolved(url := CameraUrl.parse(request.url))
        except CameraError as error:
            raise ServiceError("INVALID_ARGUMENT", f"the webhook: {error}") from None
        secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
        sealed = {
            "sealed_url": self._vault.seal(request.url),
            "sealed_secret": self._vault.seal(secret),
        }
        with self._database.write() as connection:
            farm_id = find_farm(connection, farm).id
            if (
                connection.scalars(select(func.count()).where(webhooks.c.farm_id == farm_id)).one()
                >= _MAX_WEBHOOKS
            ):
                raise ServiceError("RESOURCE_EXHAUSTED", f"the farm has {_MAX_WEBHOOKS} webhooks")
            new = insert(webhooks).values(farm_id=farm_id, origin=url.origin, fault="", **sealed)
            number = connection.scalars(new.returning(webhooks.c.id)).one()
            note(connection, grant, farm_id, f"Added webhook {number} ({url.origin})")
        made = pb.Webhook(name=child_name(farm, "webhook", number), origin=url.origin)
        return pb.CreateWebhookResponse(webhook=made, secret=secret)

    @needs("manage")
    def list_webhooks(
        self, request: pb.ListWebhooksRequest, grant: Grant
    ) -> pb.ListWebhooksResponse:
        farm = grant.farm(request.farm)
        with self._database.read() as connection:
            own = select(webhooks).filter_by(farm_id=find_farm(connection, farm).id).order_by("id")
            found = [
                pb.Webhook(
                    name=child_name(farm, "webhook", row.id), origin=row.origin, fault=row.fault
                )
                for row in connection.execute(own)
            ]
        return pb.ListWebhooksResponse(webhooks=found)

    @needs("manage")
    def delete_webhook(
        self, request: pb.DeleteWebhookRequest, grant: Grant
    ) -> pb.DeleteWebhookResponse:
        farm, number = grant.numbered(request.name, "webhook")
        with self._database.write() as connection:
            farm_id = find_farm(connection, farm).id
            own = delete(webhooks).filter_by(id=number, farm_id=farm_id)
            if not (origin := connection.scalar(own.returning(webhooks.c.origin))):
                raise not_found(request.name)
            note(connection, grant, farm_id, f"Removed webhook {number} ({origin})")
        return pb.DeleteWebhookResponse()
