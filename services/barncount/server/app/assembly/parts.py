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
