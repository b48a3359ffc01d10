"""Which of a camera's frames are worth labelling: those that the model doubts, and unlike ones."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from sqlalchemy import Connection, select

from barncount.client.results import marks_field
from barncount.client.wire import SPECIES, timestamp
from barncount.common.errors import UnreadableError
from barncount.domain.times import Micros
from barncount.inference.marks import unpack
from barncount.server.store.database import Database
from barncount.server.store.frames import Frame
from barncount.server.store.objects import Objects
from barncount.server.store.results import Outcome, find_outcome
from barncount.server.store.schema import frames
from barncount.v1.training_pb2 import ExportFramesResponse
from barncount.vision.likeness import likeness, most_varied
from barncount.vision.picture import Picture

_CONSIDERED, _LOOKED_AT_FOR_EACH, _NEIGHBOURS = 1500, 6, 7
_BASE_WORTH = 0.05


def frames_to_label(
    database: Database, objects: Objects, camera_id: int, span: tuple[Micros, Micros], limit: int
) -> Iterator[ExportFramesResponse]:
    with database.read() as connection:
        counted = [
            (frame, outcome)
            for frame in _spread(connection, camera_id, *span)
            if (outcome := find_outcome(connection, frame)) and outcome.count is not None
        ]
    worth = _BASE_WORTH + np.array(doubts([outcome for _, outcome in counted]))
    # The most doubtful, and as many from all over the span, for the sake of variety.
    half = limit * _LOOKED_AT_FOR_EACH // 2
    spread = np.linspace(0, len(counted) - 1, min(half, len(counted))).astype(int)
    likenesses = {}
    for index in sorted({*np.argsort(-worth)[:half].tolist(), *spread.tolist()}):
        with suppress(UnreadableError):
            likenesses[index] = likeness(Picture.open(objects.get(counted[index][0].key) or b""))
    looked_at = list(likenesses)
    for choice in most_varied(np.array(list(likenesses.values())), worth[looked_at], limit):
        frame, outcome = counted[looked_at[choice]]
        if outcome.marks and (image := objects.get(frame.key)):
            marks = unpack(outcome.marks)
            yield ExportFramesResponse(
                capture_time=timestamp(frame.captured_at),
                image=image,
                species=SPECIES[marks.species],
                model=outcome.model,
                **marks_field(marks),
            )


def doubts(outcomes: Sequence[Outcome]) -> list[float]:
    """How far each count is from its neighbours' in time, plus how unsure its boxes are."""
    counts, found = [outcome.count or 0 for outcome in outcomes], []
    for index, outcome in enumerate(outcomes):
        usual = statistics.median(counts[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1])
        unsure = unpack(outcome.marks).doubt if outcome.marks else 0
        found.append(min(1, (abs(counts[index] - usual) + unsure) / max(usual, 1)))
    return found


def _spread(connection: Connection, camera_id: int, start: Micros, end: Micros) -> list[Frame]:
    """Frames that have their pictures, evenly over the span, without reading them all."""
    kept = select(frames).filter_by(camera_id=camera_id, has_picture=True)

    def between(low: Micros, limit: int, newest_first: bool = False) -> list[Frame]:
        order = frames.c.captured_at.desc() if newest_first else frames.c.captured_at
        query = kept.where(frames.c.captured_at.between(low, end - 1)).order_by(order)
        return [Frame(*row) for row in connection.execute(query.limit(limit))]

    if len(first := between(start, _CONSIDERED + 1)) <= _CONSIDERED:
        return first
    found, last = first[:1], between(start, 1, newest_first=True)[0].captured_at
    for left in range(_CONSIDERED - 1, 0, -1):
        found += between(found[-1].captured_at + max(1, (last - found[-1].captured_at) // left), 1)
    return found
