"""People, their sessions and the audit log, which the ingestion service serves."""

from barncount.domain.times import DAY, HOUR
from barncount.server.app.assembly.parts import Backends
from barncount.server.app.settings import Settings
from barncount.server.rpc.routes import Service
from barncount.server.services.admin.audit import AuditService
from barncount.server.services.admin.people import PeopleService
from barncount.server.services.admin.provider import Provider
from barncount.server.services.admin.sessions import SessionService
from barncount.server.store.sessions import Lifetime


def people_services(on: Backends) -> list[Service]:
    settings = on.settings
    lifetime = Lifetime(int(settings.session_idle_hours * HOUR), int(settings.session_days * DAY))
    return [
        PeopleService(on.database, settings.web_url),
        SessionService(on.database, lifetime, _provider(settings)),
        AuditService(on.database),
    ]


def _provider(settings: Settings) -> Provider | None:
    if not (settings.oidc_issuer or settings.oidc_client_id):
        return None
    needed = ("oidc_issuer", "oidc_client_id", "oidc_client_secret", "web_url")
    return Provider(settings.oidc_name, *map(settings.need, needed))
