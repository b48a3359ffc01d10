"""`Client.alerts`: alerts and webhooks."""

from collections.abc import Iterator

from barncount.client.connection import Connection
from barncount.v1 import alerts_pb2 as pb
from barncount.v1.alerts_pb2_grpc import AlertServiceStub


class Alerts:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, AlertServiceStub(connection.channel)
        self._call = connection.call

    def of(self, farm: str = "", *, include_resolved: bool = False) -> Iterator[pb.Alert]:
        """Without a farm, those of all the key's farms."""
        request = pb.ListAlertsRequest(farm=farm, include_resolved=include_resolved)
        for page in self._connection.pages(self._stub.ListAlerts, request):
            yield from page.alerts

    def acknowledge(self, name: str) -> pb.Alert:
        return self._call(self._stub.AcknowledgeAlert, pb.AcknowledgeAlertRequest(name=name)).alert

    def create_webhook(self, farm: str, url: str) -> pb.CreateWebhookResponse:
        return self._call(self._stub.CreateWebhook, pb.CreateWebhookRequest(farm=farm, url=url))

    def webhooks(self, farm: str) -> list[pb.Webhook]:
        return list(self._call(self._stub.ListWebhooks, pb.ListWebhooksRequest(farm=farm)).webhooks)

    def delete_webhook(self, name: str) -> None:
        self._call(self._stub.DeleteWebhook, pb.DeleteWebhookRequest(name=name))
