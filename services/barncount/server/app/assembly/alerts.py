"""The alerts service, with the herd book and messages."""

from functools import partial

from barncount.common.background import Loop
from barncount.domain.times import now
from barncount.server.app.assembly.parts import Assembly, Backends
from barncount.server.rpc.routes import Service
from barncount.server.services.alerts.book import BookService
from barncount.server.services.alerts.destinations import DestinationService
from barncount.server.services.alerts.sending.channels import check_mail_url
from barncount.server.services.alerts.sending.courier import Courier
from barncount.server.services.alerts.sending.notices import NoticeOutbox
from barncount.server.services.alerts.sending.summaries import queue_summaries
from barncount.server.services.alerts.sending.webhooks import WebhookOutbox
from barncount.server.services.alerts.service import AlertService
from barncount.server.services.alerts.watcher import watch_next_farm


def assemble(on: Backends) -> Assembly:
    database, settings, (vault, rule) = on.database, on.settings, on.vault_and_rule()
    mail_url = settings.mail_url.get_secret_value() if settings.mail_url else None
    if mail_url:
        check_mail_url(mail_url)
    outbox = NoticeOutbox(database, vault, Courier(rule, settings.web_url or ""), mail_url)
    services: list[Service] = [
        BookService(database),
        AlertService(database, vault, rule),
        DestinationService(database, outbox),
    ]
    loops = [
        Loop("alerts", partial(watch_next_farm, database), rest=0.5),
        Loop("webhooks", WebhookOutbox(database, vault, rule).step, rest=1),
        Loop("messages", outbox.step, rest=1),
        Loop("summaries", lambda: queue_summaries(database, now()), rest=30),
    ]
    return Assembly(services, loops)
