"""People, their sessions and the audit log, which the ingestion service serves."""

from barncount.domain.times import DAY, HOUR
from barncount.server.app.assembly.parts import Backends
from barncount.server.rpc.routes import Service
from barncount.server.services.admin.audit import AuditService
from barncount.server.services.admin.people import PeopleService
from barncount.server.services.admin.sessions import SessionService
from barncount.server.store.sessions import Lifetime


def people_services(on: Backends) -> list[Service]:
    return [
        PeopleService(on.database, None),
        SessionService(on.database, Lifetime(168 * HOUR, 30 * DAY), None),
        AuditService(on.database),
    ]
