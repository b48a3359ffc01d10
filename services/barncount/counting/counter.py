"""A model and the threads that run it, shared by the stream's frames and by single pictures."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from barncount.errors import OutageError, UnreadableError
from barncount.inference.cells import SIDE_MULTIPLE
from barncount.inference.counting import count_picture
from barncount.inference.engine import Engine
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.record import Record
from barncount.inference.result import Result
from barncount.store.frames import FROZEN
from barncount.store.objects import Objects, require_marked
from barncount.store.results import Job, Outcome, pack_marks
from barncount.vision.picture import Picture
from barncount.vision.zones import Zone


class FrameCounter:
    def __init__(self, engine: Engine, record: Record, objects: Objects, threads: int) -> None:
        self._engine, self._objects = engine, objects
        self.record, self.threads = record, threads
        self.pool = ThreadPoolExecutor(threads, f"{record.species}-counter")

    @property
    def options(self) -> dict[str, float]:
        """What a result records beside the model."""
        name = "min_score" if self.record.species == "pig" else "gain"
        return {name: getattr(self.record.settings, name)}

    def count_image(self, image: bytes, zones: Sequence[Zone]) -> Result:
        return count_picture(
            Picture.open(image), Ensemble((Member(self._engine, self.record),)), zones
        )

    def count_frame(self, job: Job) -> Outcome:
        if job.frame.still and job.frame.repeated:
            return Outcome("unusable", FROZEN)
        image = self._objects.get(job.frame.key)
        if image is None:
            raise UnreadableError("its picture is missing from the object store")
        result = self.count_image(image, [Zone(str(v.id), v.zone) for v in job.views if v.zone])
        if result.count is None:
            return Outcome("unusable", result.reason)
        if job.frame.still and result.count:
            return Outcome("unusable", FROZEN)
        by_view = {view.id: result.zones.get(str(view.id), result.count) for view in job.views}
        marks = pack_marks(result.boxes, result.density)
        return Outcome("counted", None, result.count, by_view, marks)

    def require_health(self) -> None:
        """Raises `OutageError` unless a frame that fails now has only itself to blame."""
        require_marked(self._objects)
        try:
            self._engine(np.zeros((1, SIDE_MULTIPLE, SIDE_MULTIPLE, 3), np.uint8))
        except OutageError:
            raise
        except Exception as error:
            raise OutageError(f"the model {self.record.label} fails on every picture") from error
