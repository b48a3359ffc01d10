"""What every service is given, and what it is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from redis import Redis

from barncount.cameras.address import AddressRule
from barncount.common.background import Loop
from barncount.domain.species import Species
from barncount.server.app.own_stores import store_addresses
from barncount.server.app.settings import Settings
from barncount.server.queue.celery_app import Kind, TaskQueue
from barncount.server.registry.engines import LocalEngines, TritonEngines
from barncount.server.registry.registry import ModelRegistry
from barncount.server.registry.startup import open_registry
from barncount.server.rpc.routes import Service
from barncount.server.store.database import Database
from barncount.server.store.objects import Objects
from barncount.server.store.vault import Vault

_IDLE_LEASES = 10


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
        settings = self.settings
        idle_seconds = _IDLE_LEASES * settings.lease_seconds
        if not settings.triton_address:
            return LocalEngines(self.registry, idle_seconds)
        from barncount.inference.staging import GpuOptions  # Slow to load, and often unused.
        from barncount.inference.triton import Triton

        triton = Triton(settings.triton_address, settings.triton_gpu)
        options = GpuOptions(settings.triton_engine, settings.triton_arena_mb)
        gpu = options if settings.triton_gpu else None
        return TritonEngines(self.registry, triton, settings.triton_seconds, idle_seconds, gpu)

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
