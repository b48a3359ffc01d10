"""AuditService."""

from barncount.client.wire import timestamp
from barncount.domain.access import Grant
from barncount.domain.names import farm_name
from barncount.domain.times import FOREVER
from barncount.server.rpc.paging import Number, Page
from barncount.server.rpc.routes import needs
from barncount.server.store.audit import events_before
from barncount.server.store.database import Database
from barncount.server.store.lookup import find_farm
from barncount.v1 import audit_pb2 as pb


class AuditService:
    descriptor = pb.DESCRIPTOR.services_by_name["AuditService"]

    def __init__(self, database: Database) -> None:
        self._database = database

    @needs("read")
    def list_audit_events(
        self, request: pb.ListAuditEventsRequest, grant: Grant
    ) -> pb.ListAuditEventsResponse:
        page, only = Page(request, Number, FOREVER), grant.farms
        with self._database.read() as connection:
            if request.farm:
                only = frozenset([find_farm(connection, grant.farm(request.farm)).name])
            found = events_before(connection, only, page.after, page.limit)
        rows, token = page.cut(found, lambda row: row.id)
        events = [
            pb.AuditEvent(
                farm=row.farm and farm_name(row.farm),
                time=timestamp(row.at),
                who=row.who,
                text=row.text,
                time_zone=row.time_zone or "UTC",
            )
            for row in rows
        ]
        return pb.ListAuditEventsResponse(events=events, next_page_token=token)
