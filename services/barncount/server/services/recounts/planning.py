"""Fix a recount's frames, views and models as it starts, so that later edits can't change it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from sqlalchemy import Connection, func, insert, select

from barncount.client.wire import span_of
from barncount.domain.species import Species
from barncount.domain.times import FOREVER, Micros
from barncount.domain.views import ViewRevision
from barncount.server.registry.choice import choose
from barncount.server.registry.registry import ModelRegistry
from barncount.server.store.chunks import in_stretch
from barncount.server.store.frames import forgotten_before
from barncount.server.store.lookup import (
    FarmRow,
    camera_names,
    find_camera,
    find_pen,
    view_revisions,
)
from barncount.server.store.packs import count_packed
from barncount.server.store.promotions import Target
from barncount.server.store.schema.frames import frames
from barncount.server.store.schema.tasks import stretches
from barncount.v1.recounts_pb2 import RecountSpec


class Plan:
    def __init__(
        self,
        connection: Connection,
        registry: ModelRegistry,
        spec: RecountSpec,
        farm: FarmRow,
        kind: str,
        name: str,
    ) -> None:
        self._spec, options = spec, spec.options
        start, self._end = span_of(spec)
        self._start = min(max(start, forgotten_before(connection)), self._end)
        self._pen = find_pen(connection, farm.name, name).id if kind == "pen" else None
        self._last_frame = connection.scalar(select(func.max(frames.c.id))) or 0
        named = options.model or next(iter(options.ensemble), "")
        only: Species | None = "pig" if options.HasField("min_score") else None
        if named:
            only = registry.find(connection, farm.id, named).record.species
        cameras = list(camera_names(connection, farm.id))
        if kind == "camera":
            cameras = [find_camera(connection, farm.name, name).id]
        in_force = registry.in_force(connection, [farm.id])
        self._frames, self._stretches = 0, []
        for camera, revisions in view_revisions(connection, "camera", cameras).items():
            for start, end, views in self._spans(revisions):
                if only not in (None, species := views[0].species):
                    continue
                serving = registry.serving(connection, in_force, Target(farm.id, camera), species)
                versions = choose(connection, registry, farm.id, options, species, serving)
                within = in_stretch(camera, start, end, self._last_frame)
                self._frames += connection.scalars(select(func.count()).where(within)).one()
                self._frames += count_packed(connection, camera, start, end)
                self._stretches.append(
                    {
                        "camera_id": camera,
                        "start": start,
                        "end": end,
                        "view_ids": [view.id for view in views],
                        "model_ids": [version.id for version in versions],
                    }
                )

    def columns(self) -> dict[str, Any]:
        span = {"start": self._start, "end": self._end, "last_frame_id": self._last_frame}
        tally = {"frames": self._frames, "frames_done": 0, "frames_without_picture": 0}
        return {"pen_id": self._pen, "active": False, **span, **tally}

    def save(self, connection: Connection, recount_id: int) -> None:
        if self._stretches:
            connection.execute(insert(stretches).values(recount_id=recount_id), self._stretches)

    def _spans(
        self, revisions: list[ViewRevision]
    ) -> Iterator[tuple[Micros, Micros, list[ViewRevision]]]:
        """The times in which a camera has the same views, with those views."""
        revisions = [view for view in revisions if self._pen in (None, view.pen_id)]
        edits = {t for v in revisions for t in (v.since, v.until) if self._start < t < self._end}
        current = self._spec.current_views
        for start, end in pairwise([self._start, *([] if current else sorted(edits)), self._end]):
            moment = FOREVER - 1 if current else start
            if views := [view for view in revisions if view.covers(moment)]:
                yield start, end, views
