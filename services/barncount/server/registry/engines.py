"""Versions made ready to run, in this process or on Triton."""

import logging
import math
import threading
import time
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Protocol

from barncount.common.errors import ModelError, OutageError
from barncount.inference.engine import Engine, graph_to_run, load_engines, try_out
from barncount.inference.repository import CONFIG, GRAPH, INT8_GRAPH
from barncount.server.registry.registry import ModelRegistry, is_thorough
from barncount.server.store.models import Version

if TYPE_CHECKING:
    from barncount.inference.staging import CpuModel, GpuModel, GpuOptions
    from barncount.inference.triton import Replica, Triton

_THOROUGH_PATIENCE = 6
_log = logging.getLogger(__name__)


class Engines(Protocol):
    def engine(self, version: Version, for_camera: bool = False) -> Engine:
        """A camera's frames repeat their shape, so they may get an engine that compiles for it."""

    def prove(self, version: Version) -> None:
        """Load it wherever it may run, and try it. Raises `ModelError` or `OutageError`."""


class LocalEngines:
    def __init__(self, registry: ModelRegistry, idle_seconds: float) -> None:
        self._registry, self._idle_seconds = registry, idle_seconds
        self._loaded: dict[Version, tuple[tuple[Engine, Engine], float]] = {}
        self._lock = threading.Lock()

    def engine(self, version: Version, for_camera: bool = False) -> Engine:
        with self._lock:
            pair = self._loaded[version][0] if version in self._loaded else self._load(version)
            self._loaded[version] = pair, time.monotonic()
        any_shape, one_shape = pair
        return one_shape if for_camera else any_shape

    def prove(self, version: Version) -> None:
        for engine in set(self._load(version)):
            try_out(engine)

    def unload_idle(self) -> None:
        with self._lock:
            since = time.monotonic() - self._idle_seconds
            self._loaded = {v: held for v, held in self._loaded.items() if held[1] > since}

    def _load(self, version: Version) -> tuple[Engine, Engine]:
        path = graph_to_run(has_int8=INT8_GRAPH in version.digests)
        return load_engines(self._registry.read(version, [path])[path])


class TritonEngines:
    def __init__(
        self,
        registry: ModelRegistry,
        triton: "Triton",
        seconds: float,
        idle_seconds: float,
        gpu: "GpuOptions | None",
    ) -> None:
        self._registry, self._triton, self._seconds = registry, triton, seconds
        self._idle_seconds, self._gpu = idle_seconds, gpu
        self._first_seen: dict[tuple[str, str, int], float] = {}
        """By replica, session and its last use."""

    def engine(self, version: Version, for_camera: bool = False) -> Engine:
        return self._engine(self._triton, version)

    def prove(self, version: Version) -> None:
        replicas = self._triton.replicas()
        if not (faults := self._faults(replicas, version)):
            return
        # The model is to blame only if it runs nowhere, while the default model runs somewhere.
        default = self._registry.defaults[version.record.species]
        if len(faults) == len(replicas) > len(self._faults(replicas, default)):
            raise faults[0]
        raise OutageError("a Triton replica is failing") from faults[0]

    def keep(self, wanted: Collection[Version], known: Collection[Version]) -> None:
        """Load the default models on each replica. Others load when asked for, and go when idle.

        One that is not wanted goes if it was unused since the last call. What is not ours stays.
        """
        resident = {
            session.name: session
            for version in self._registry.defaults.values()
            for session in self._staged(version).sessions
        }
        patience = {v.served_as: 0.0 for v in known}
        patience |= {v.served_as: self._idle_seconds for v in wanted}
        before, self._first_seen = self._first_seen, {}
        faults: list[Exception] = []
        for replica in self._triton.replicas():
            try:
                loaded, now = replica.loaded(), time.monotonic()
                for name in loaded.keys() - resident:
                    key = replica.address, name, loaded[name]
                    self._first_seen[key] = since = before.get(key, now)
                    if now - since > patience.get(name.partition(".")[0], math.inf):
                        replica.unload(name)
                for name in sorted(resident.keys() - loaded):
                    try:
                        replica.load(name, resident[name].files)
                    except ModelError as error:
                        _log.warning("%s can't be loaded: %s", name, error)
            except OutageError as error:
                faults.append(error)
        if faults:
            raise faults[0]

    def _engine(self, where: "Triton | Replica", version: Version) -> Engine:
        seconds = self._seconds * (_THOROUGH_PATIENCE if is_thorough(version) else 1)
        return partial(self._staged(version).run, where, seconds=seconds)

    def _faults(self, replicas: "list[Replica]", version: Version) -> list[ModelError]:
        faults = []
        for replica in replicas:
            try:
                try_out(self._engine(replica, version))
            except ModelError as error:
                faults.append(error)
        return faults

    def _staged(self, version: Version) -> "CpuModel | GpuModel":
        from barncount.inference.staging import CpuModel, GpuModel  # Slow to load, often unused.

        files = partial(self._registry.read, version, (CONFIG, GRAPH, INT8_GRAPH))
        if not self._gpu:
            return CpuModel(version.served_as, files)
        is_default = version in self._registry.defaults.values()
        return GpuModel(version.served_as, files, version.record, self._gpu, is_default)
