"""What each service is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

from redis import Redis

from barncount.cameras.address import AddressRule
from barncount.common.archive import ZipLimits
from barncount.common.background import Loop
from barncount.domain.species import Species
from barncount.domain.times import DAY
from barncount.inference.reference import THOROUGH_SUFFIX
from barncount.server.app.own_stores import store_addresses
from barncount.server.app.settings import Settings
from barncount.server.queue import notifications
from barncount.server.queue.celery_app import Kind, TaskQueue
from barncount.server.queue.stream import WorkStream
from barncount.server.registry.engines import LocalEngines, TritonEngines
from barncount.server.registry.registry import ModelRegistry
from barncount.server.registry.startup import open_registry
from barncount.server.registry.upkeep import clear_unfinished, keep_replicas
from barncount.server.rpc.routes import Service
from barncount.server.services.admin.farms import FarmService
from barncount.server.services.admin.keys import KeyService
from barncount.server.services.aggregation.gauges import measure_estate, measure_work
from barncount.server.services.aggregation.rollups import refresh_all
from barncount.server.services.aggregation.service import AggregationService
from barncount.server.services.aggregation.watching import Watchers
from barncount.server.services.alerts.book import BookService
from barncount.server.services.alerts.service import AlertService
from barncount.server.services.alerts.watcher import watch_next_farm
from barncount.server.services.alerts.webhooks import Sender
from barncount.server.services.counting.consumer import Consumer
from barncount.server.services.counting.dispatcher import Dispatcher
from barncount.server.services.counting.frame_counter import FrameCounter
from barncount.server.services.counting.lookout import Lookout
from barncount.server.services.counting.second_opinion import give_next_opinion
from barncount.server.services.counting.service import ChickenService, PigService
from barncount.server.services.ingestion.holding import Holding
from barncount.server.services.ingestion.intake import Intake
from barncount.server.services.ingestion.pulling import Puller
from barncount.server.services.ingestion.retention import REST_SECONDS, Expiry
from barncount.server.services.ingestion.service import IngestionService
from barncount.server.services.recounts.dispatcher import RecountDispatcher
from barncount.server.services.recounts.service import RecountService
from barncount.server.services.training.datasets import Datasets
from barncount.server.services.training.jobs import JobService
from barncount.server.services.training.model_service import ModelService
from barncount.server.services.training.publishing import Publisher
from barncount.server.services.training.runners import CeleryRunner, KubernetesRunner
from barncount.server.services.training.service import TrainingService
from barncount.server.store.database import Database
from barncount.server.store.objects import Objects, mark
from barncount.server.store.vault import Vault

_CONSUMERS = 2  # One keeps the cores busy while the other commits.
_FRAMES_A_THREAD = 4
_IDLE_LEASES, _PAUSED_LEASES = 10, 30


@dataclass(frozen=True)
class Backends:
    settings: Settings
    database: Database
    objects: Objects
    redis: Redis

    @cached_property
    def registry(self) -> ModelRegistry:
        named: dict[Species, str | None] = {
            "pig": self.settings.pig_model,
            "chicken": self.settings.chicken_model,
        }
        return open_registry(self.database, self.objects, named)

    def engines(self) -> LocalEngines | TritonEngines:
        if not self.settings.triton_address:
            return LocalEngines(self.registry, _IDLE_LEASES * self.settings.lease_seconds)
        from barncount.inference.triton import Triton  # Slow to load, and often unused.

        triton = Triton(self.settings.triton_address, self.settings.triton_gpu)
        return TritonEngines(self.registry, triton, self.settings.triton_seconds)

    def vault_and_rule(self) -> tuple[Vault, AddressRule]:
        networks = self.settings.allowed_networks, self.settings.denied_networks
        rule = AddressRule(*networks, store_addresses(self.settings))
        return Vault(self.settings.need("encryption_key")), rule

    def queue(self, kind: Kind) -> TaskQueue:
        return TaskQueue(self.redis, self.settings.need("redis_url"), kind)


@dataclass(frozen=True)
class Assembly:
    services: list[Service]
    loops: list[Loop]
    on_exit: list[Callable[[], None]] = field(default_factory=list)


def ingestion(on: Backends) -> Assembly:
    settings, (vault, rule) = on.settings, on.vault_and_rule()
    mark(on.objects)
    intake = Intake(on.database, on.objects, on.redis, settings.max_backlog)
    holding = Holding(on.database, intake, int(settings.pull_buffer_mb * 2**20))
    puller = Puller(on.database, intake, holding, vault, rule, settings.lease_seconds)
    expiry = Expiry(on.database, on.objects, int(settings.picture_days * DAY))
    return Assembly(
        [
            IngestionService(on.database, intake),
            FarmService(on.database, vault, rule, puller.loop.wake),
            KeyService(on.database),
        ],
        [intake.loop, holding.loop, puller.loop, Loop("picture expiry", expiry.step, REST_SECONDS)],
        [puller.leave],
    )


def counting(species: Species, on: Backends) -> Assembly:
    settings, engines = on.settings, on.engines()
    pause = _PAUSED_LEASES * settings.lease_seconds
    counter = FrameCounter(species, on.registry, engines, on.objects, settings.threads, pause)
    batch, lease = _FRAMES_A_THREAD * settings.threads, settings.lease_seconds
    # A frame's lease outlasts its consumer's, so that the stream recovers it first.
    stream = WorkStream(on.redis, species)
    dispatcher = Dispatcher(on.database, stream, species, _CONSUMERS * batch, 3 * lease).loop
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


def aggregation(on: Backends) -> Assembly:
    watchers = Watchers(on.database)
    gauges = [
        Loop("work gauges", partial(measure_work, on.database), rest=10),
        Loop("estate gauges", partial(measure_estate, on.database, on.registry), rest=60),
    ]
    return Assembly(
        [AggregationService(on.database, on.objects, watchers)],
        [
            notifications.listener(on.redis, notifications.PENS_CHANGED, watchers.hear),
            # A reader refreshes the hours that it asks for; this only keeps that quick.
            Loop("rollups", partial(refresh_all, on.database), rest=300),
            *(gauges if on.settings.metrics_port else []),
        ],
    )


def alerts(on: Backends) -> Assembly:
    vault, rule = on.vault_and_rule()
    sender = Loop("webhooks", Sender(on.database, vault, rule).step, rest=1)
    watcher = Loop("alerts", partial(watch_next_farm, on.database, sender.wake), rest=0.5)
    return Assembly(
        [BookService(on.database), AlertService(on.database, vault, rule)], [watcher, sender]
    )


def training(on: Backends) -> Assembly:
    settings, engines, lease = on.settings, on.engines(), on.settings.lease_seconds
    limits = ZipLimits(settings.max_dataset_files, int(settings.max_unpacked_mb * 2**20))
    datasets = Datasets(on.database, on.objects, int(settings.max_dataset_mb * 2**20), limits)
    runner = Loop("training runs", _runner(on).step, rest=min(2, lease / 2))
    loops = [
        runner,
        Loop("unfinished versions", partial(clear_unfinished, on.database, on.objects), 3600),
    ]
    if isinstance(engines, TritonEngines):
        keep = partial(keep_replicas, on.database, on.registry, engines, settings.second_opinions)
        loops.append(Loop("Triton's replicas", keep, rest=lease / 2))
    return Assembly(
        [
            TrainingService(datasets, on.registry, settings.max_run_minutes, runner.wake),
            ModelService(on.database, on.registry, engines),
            JobService(Publisher(on.database, on.registry, engines), on.objects, lease),
        ],
        loops,
    )


def _runner(on: Backends) -> CeleryRunner | KubernetesRunner:
    settings = on.settings
    if settings.runner == "celery":
        return CeleryRunner(on.database, on.queue("training"), settings.lease_seconds)
    from barncount.server.services.training.kubernetes_jobs import (  # Slow to load.
        Jobs,
        JobSettings,
    )

    job = JobSettings(
        settings.need("job_image"),
        settings.need("job_namespace"),
        settings.job_gpus,
        settings.job_slack_minutes,
        settings.job_environment(),
        settings.job_overrides,
    )
    return KubernetesRunner(on.database, Jobs(job, settings.kubeconfig), settings.jobs_at_once)


def recounts(on: Backends) -> Assembly:
    lease = on.settings.lease_seconds
    dispatcher = RecountDispatcher(on.database, on.redis, on.queue("recounts"), lease).loop
    return Assembly(
        [RecountService(on.database, on.redis, on.registry, dispatcher.wake)],
        [
            dispatcher,
            notifications.listener(on.redis, notifications.CHUNK_DONE, lambda _: dispatcher.wake()),
        ],
    )


SERVICES: dict[str, Callable[[Backends], Assembly]] = {
    "ingestion": ingestion,
    "pigs": partial(counting, "pig"),
    "chickens": partial(counting, "chicken"),
    "aggregation": aggregation,
    "alerts": alerts,
    "training": training,
    "recounts": recounts,
}
