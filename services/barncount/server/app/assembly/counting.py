"""The pig and chicken services."""

from functools import partial

from barncount.common.background import Loop
from barncount.domain.species import Species
from barncount.inference.reference import THOROUGH_SUFFIX
from barncount.server.app.assembly.parts import Assembly, Backends
from barncount.server.queue import notifications
from barncount.server.queue.stream import WorkStream
from barncount.server.registry.engines import LocalEngines
from barncount.server.services.counting.batch_size import BatchSize
from barncount.server.services.counting.consumer import Consumer
from barncount.server.services.counting.dispatcher import Dispatcher
from barncount.server.services.counting.frame_counter import FrameCounter
from barncount.server.services.counting.lookout import Lookout
from barncount.server.services.counting.second_opinion import give_next_opinion
from barncount.server.services.counting.service import ChickenService, PigService

_CONSUMERS = 2  # One keeps the cores busy while the other commits.
_PAUSED_LEASES = 30


def assemble(species: Species, on: Backends) -> Assembly:
    settings, engines = on.settings, on.engines()
    pause = _PAUSED_LEASES * settings.lease_seconds
    counter = FrameCounter(species, on.registry, engines, on.objects, settings.threads, pause)
    batch, lease = BatchSize(settings.threads), settings.lease_seconds
    # A frame's lease outlasts its consumer's, so that the stream recovers it first.
    stream = WorkStream(on.redis, species)
    dispatcher = Dispatcher(on.database, stream, species, batch, 3 * lease).loop
    lookout = Lookout(on.database, settings.threads)
    consumers = [
        Consumer(on.database, on.redis, counter, lookout, batch, lease, dispatcher.wake).loop
        for _ in range(_CONSUMERS)
    ]
    arrivals = notifications.listener(
        on.redis, notifications.frames_arrived(species), lambda _: dispatcher.wake()
    )
    service = (PigService if species == "pig" else ChickenService)(on.database, counter)
    loops = [dispatcher, arrivals, *consumers]
    if settings.second_opinions and (
        thorough := on.registry.starters.get(species + THOROUGH_SUFFIX)
    ):
        give = partial(give_next_opinion, on.database, counter, thorough)
        loops.append(Loop(f"{species} second opinions", give, rest=2))
    if isinstance(engines, LocalEngines):
        loops.append(Loop("unloading", engines.unload_idle, rest=lease))
    return Assembly([service], loops)
