"""The alerts service, with the herd book."""

from functools import partial

from barncount.common.background import Loop
from barncount.server.app.assembly.parts import Assembly, Backends
from barncount.server.services.alerts.book import BookService
from barncount.server.services.alerts.service import AlertService
from barncount.server.services.alerts.watcher import watch_next_farm
from barncount.server.services.alerts.webhooks import Sender


def assemble(on: Backends) -> Assembly:
    vault, rule = on.vault_and_rule()
    sender = Loop("webhooks", Sender(on.database, vault, rule).step, rest=1)
    watcher = Loop("alerts", partial(watch_next_farm, on.database, sender.wake), rest=0.5)
    return Assembly(
        [BookService(on.database), AlertService(on.database, vault, rule)], [watcher, sender]
    )
