"""The recounts service."""

from barncount.server.app.assembly.parts import Assembly, Backends
from barncount.server.queue import notifications
from barncount.server.services.recounts.dispatcher import RecountDispatcher
from barncount.server.services.recounts.service import RecountService


def assemble(on: Backends) -> Assembly:
    lease = on.settings.lease_seconds
    dispatcher = RecountDispatcher(on.database, on.redis, on.queue("recounts"), lease).loop
    return Assembly(
        [RecountService(on.database, on.redis, on.registry, dispatcher.wake)],
        [
            dispatcher,
            notifications.listener(on.redis, notifications.CHUNK_DONE, lambda _: dispatcher.wake()),
        ],
    )
