"""One species' models and the threads that run them, for cameras' frames and single pictures."""

from collections.abc import Sequence
from dataclasses import replace

from barncount.common.errors import ModelError, OutageError, UnreadableError
from barncount.domain.species import Species
from barncount.domain.times import SECOND, now
from barncount.inference.cells import STRIDE
from barncount.inference.counting import count_picture
from barncount.inference.engine import try_out
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.marks import KINDS
from barncount.server.metrics import STAGE_SECONDS
from barncount.server.registry.engines import Engines
from barncount.server.registry.registry import ModelRegistry
from barncount.server.services.counting.pool import Pool
from barncount.server.store.models import Version
from barncount.server.store.objects import Objects, require_marked
from barncount.server.store.results import Job, Outcome
from barncount.vision.picture import Picture


class FrameCounter:
    def __init__(
        self,
        species: Species,
        registry: ModelRegistry,
        engines: Engines,
        objects: Objects,
        threads: int,
    ) -> None:
        self.species, self.registry, self.threads = species, registry, threads
        self._engines, self._objects = engines, objects
        self.pool = Pool(threads, f"{species}-counter")

    def ensemble(
        self, versions: Sequence[Version], tta: bool = False, min_score: float | None = None
    ) -> Ensemble:
        members = (Member(self._engines.engine(each), each.record) for each in versions)
        return Ensemble(tuple(members), tta, min_score)

    def count_frame(self, job: Job, version: Version) -> Outcome:
        STAGE_SECONDS.labels("wait").observe(max(0, now() - job.frame.arrived_at) / SECOND)
        with STAGE_SECONDS.labels("count").time():
            return self.signed(job.unseen() or self._look(job, version), version)

    def signed(self, outcome: Outcome, version: Version) -> Outcome:
        name = KINDS[self.species].calibration
        options = {name: getattr(version.record.settings, name), **outcome.options}
        return replace(outcome, model=version.record.label, options=options)

    def require_health(self) -> None:
        """Raises `OutageError` unless a frame that fails now has only itself or its model to blame.

        One farm's broken model is no outage, or it would hold up every other farm.
        """
        require_marked(self._objects)
        version = self.registry.built_in()[self.species]
        try:
            try_out(self._engines.engine(version))
        except ModelError as error:
            raise OutageError(f"the model {version.record.label} fails on every picture") from error

    def _look(self, job: Job, version: Version) -> Outcome:
        image = self._objects.get(job.frame.key)
        if image is None:
            raise UnreadableError("its picture is missing from the object store")
        result = count_picture(Picture.open(image), self.ensemble([version]), job.zones)
        marks = result.marks.pack() if result.marks else b""
        outcome = job.outcome(result.count, result.reason, result.zones, marks)
        if not outcome.count or result.activation is None:  # An empty pen gives no scale.
            return outcome
        return replace(outcome, options={"pixels": result.activation.size * STRIDE**2})
