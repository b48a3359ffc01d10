"""One species' models and the threads that run them, for cameras' frames and single pictures."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from barncount.common.errors import ModelError, OutageError
from barncount.domain.species import Species
from barncount.domain.times import SECOND, now
from barncount.inference.counting import count_picture
from barncount.inference.engine import try_out
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.result import Result
from barncount.server.metrics import STAGE_SECONDS
from barncount.server.outcomes import Method, count_frame, unless_outage
from barncount.server.registry.engines import Engines
from barncount.server.registry.registry import ModelRegistry
from barncount.server.services.counting.pool import Pool
from barncount.server.store.models import Version
from barncount.server.store.objects import Objects, require_marked
from barncount.server.store.results import Job, Outcome
from barncount.vision.arrays import Floats, Pixels
from barncount.vision.picture import Picture
from barncount.vision.zones import Zone


class FrameCounter:
    def __init__(
        self,
        species: Species,
        registry: ModelRegistry,
        engines: Engines,
        objects: Objects,
        threads: int,
        pause_seconds: float,
    ) -> None:
        self.species, self.registry, self.threads = species, registry, threads
        self._engines, self._objects = engines, objects
        self._pause_seconds = pause_seconds
        self._paused_until: dict[Version, float] = {}
        self.pool = Pool(threads, f"{species}-counter")

    def ensemble(
        self, versions: Sequence[Version], tta: bool = False, min_score: float | None = None
    ) -> Ensemble:
        members = (
            Member(partial(self._run, each), each.record, partial(self._run, each, for_camera=True))
            for each in versions
        )
        return Ensemble(tuple(members), tta, min_score)

    def count_frame(
        self, job: Job, version: Version, scale: int | None, look: Callable[[Picture], None]
    ) -> Outcome:
        """`look` gets a picture that shows something, while it is still decoded."""

        def count(image: bytes, zones: Sequence[Zone], scale: int | None) -> Result:
            picture = Picture.open(image)
            result = count_picture(picture, self.ensemble([version]), zones, scale)
            if result.marks:
                look(picture)
            return result

        STAGE_SECONDS.labels("wait").observe(max(0, now() - job.frame.arrived_at) / SECOND)
        with STAGE_SECONDS.labels("count").time():
            return count_frame(job, self._objects, Method([version.record]), count, scale)

    def count_in_gaps(self, job: Job, version: Version, scale: int | None) -> Outcome:
        """Each tile waits for a free thread, so a live frame waits for one tile at most."""

        def run(batch: Pixels) -> Floats:
            return self.pool.submit(partial(self._run, version, batch), low_priority=True).result()

        def count(image: bytes, zones: Sequence[Zone], scale: int | None) -> Result:
            ensemble = Ensemble((Member(run, version.record),))
            return count_picture(Picture.open(image), ensemble, zones, scale)

        return count_frame(job, self._objects, Method([version.record]), count, scale)

    def require_health(self) -> None:
        """Raises `OutageError` unless a frame that fails now has only itself or its model to blame.

        One farm's broken model is no outage, or it would hold up every other farm.
        """
        require_marked(self._objects)
        version = self.registry.defaults[self.species]
        try:
            try_out(self._engines.engine(version, for_camera=True))
        except ModelError as error:
            raise OutageError(f"the model {version.record.label} fails on every picture") from error

    def _run(self, version: Version, batch: Pixels, for_camera: bool = False) -> Floats:
        """A model that alone gives no answer is paused, as each try would hold up other farms."""

        def run() -> Floats:
            return self._engines.engine(version, for_camera)(batch)

        if version == self.registry.defaults[self.species]:
            return run()
        stalled = ModelError(f"the model {version.record.label} is too slow, or can't be read")
        if time.monotonic() < self._paused_until.get(version, 0):
            raise stalled
        try:
            return unless_outage(run, self.require_health, stalled)
        except ModelError as error:
            if error is stalled:
                self._paused_until[version] = time.monotonic() + self._pause_seconds
            raise
