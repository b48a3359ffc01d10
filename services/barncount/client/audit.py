"""`Client.audit`: who changed what, and when."""

from collections.abc import Iterator

from barncount.client.connection import Connection
from barncount.v1 import audit_pb2 as pb
from barncount.v1.audit_pb2_grpc import AuditServiceStub


class Audit:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, AuditServiceStub(connection.channel)

    def events(self, farm: str = "") -> Iterator[pb.AuditEvent]:
        """The newest first. Without a farm, those of all the caller's farms."""
        request = pb.ListAuditEventsRequest(farm=farm)
        for page in self._connection.pages(self._stub.ListAuditEvents, request):
            yield from page.events

    def page(self, farm: str = "", page_token: str = "") -> pb.ListAuditEventsResponse:
        request = pb.ListAuditEventsRequest(farm=farm, page_token=page_token)
        return self._connection.call(self._stub.ListAuditEvents, request)
