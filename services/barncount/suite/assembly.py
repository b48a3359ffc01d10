"""What each service is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from redis import Redis

from barncount.aggregation.rollups import refresh_all
from barncount.aggregation.service import AggregationService
from barncount.aggregation.watching import Watchers
from barncount.background import Loop
from barncount.cameras.address import AddressRule
from barncount.counting.consumer import Consumer
from barncount.counting.counter import FrameCounter
from barncount.counting.dispatcher import Dispatcher
from barncount.counting.service import ChickenService, PigService
from barncount.herd.times import DAY
from barncount.inference.engine import Engine, load_model
from barncount.inference.repository import find_model
from barncount.ingestion.farms import FarmService
from barncount.ingestion.intake import Intake
from barncount.ingestion.keys import KeyService
from barncount.ingestion.pulling import Puller
from barncount.ingestion.retention import expire_pictures
from barncount.ingestion.service import IngestionService
from barncount.queue import news
from barncount.queue.stream import WorkStream
from barncount.rpc.routes import Service
from barncount.species import Species
from barncount.store.database import Database
from barncount.store.objects import Objects, mark
from barncount.store.vault import Vault
from barncount.suite.settings import Settings

_CONSUMERS = 2  # One keeps the cores busy while the other commits.
_FRAMES_A_THREAD = 4


@dataclass(frozen=True)
class Backends:
    settings: Settings
    database: Database
    objects: Objects
    redis: Redis


@dataclass(frozen=True)
class Assembly:
    services: list[Service]
    loops: list[Loop]
    on_exit: list[Callable[[], None]] = field(default_factory=list)


def ingestion(on: Backends) -> Assembly:
    settings = on.settings
    vault = Vault(settings.need("encryption_key"))
    rule = AddressRule(settings.allowed_networks, settings.denied_networks)
    mark(on.objects)
    intake = Intake(on.database, on.objects, on.redis, settings.max_backlog)
    puller = Puller(on.database, intake, vault, rule, settings.lease_seconds)
    expire = partial(expire_pictures, on.database, on.objects, int(settings.picture_days * DAY))
    return Assembly(
        [
            IngestionService(on.database, intake),
            FarmService(on.database, vault, rule, puller.loop.wake),
            KeyService(on.database),
        ],
        [intake.loop, puller.loop, Loop("picture expiry", expire, rest=60)],
        [puller.leave],
    )


def counting(species: Species, on: Backends) -> Assembly:
    settings = on.settings
    model = find_model(settings.pig_model if species == "pig" else settings.chicken_model, species)
    engine: Engine
    if settings.triton_address:
        from barncount.inference.triton import TritonEngine  # Slow to load, and often unused.

        engine = TritonEngine(settings.triton_address, model.record)
    else:
        engine = load_model(model.folder)
    counter = FrameCounter(engine, model.record, on.objects, settings.threads)
    batch, lease = _FRAMES_A_THREAD * settings.threads, settings.lease_seconds
    # A frame's lease outlasts its consumer's, so that the stream recovers it first.
    stream = WorkStream(on.redis, species)
    dispatcher = Dispatcher(on.database, stream, species, _CONSUMERS * batch, 3 * lease).loop
    consumers = [
        Consumer(on.database, on.redis, counter, batch, lease, dispatcher.wake).loop
        for _ in range(_CONSUMERS)
    ]
    arrivals = news.listener(on.redis, news.frames_arrived(species), lambda _: dispatcher.wake())
    service = PigService(counter) if species == "pig" else ChickenService(counter)
    return Assembly([service], [dispatcher, arrivals, *consumers])


def aggregation(on: Backends) -> Assembly:
    watchers = Watchers(on.database)
    return Assembly(
        [AggregationService(on.database, on.objects, watchers)],
        [
            news.listener(on.redis, news.PENS_CHANGED, watchers.hear),
            # A reader refreshes the hours that it asks for; this only keeps that quick.
            Loop("rollups", partial(refresh_all, on.database), rest=300),
        ],
    )


SERVICES: dict[str, Callable[[Backends], Assembly]] = {
    "ingestion": ingestion,
    "pigs": partial(counting, "pig"),
    "chickens": partial(counting, "chicken"),
    "aggregation": aggregation,
}
