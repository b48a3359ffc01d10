"""Which of a camera's frames are worth labelling: those that the model doubts, and unlike ones."""

import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from barncount.client.results import marks_field
from barncount.client.wire import SPECIES, timestamp
from barncount.common.errors import UnreadableError
from barncount.domain.times import FOREVER, Micros
from barncount.inference.marks import unpack
from barncount.server.store.database import Database
from barncount.server.store.frames import Frame, find_frames, frame_at_or_before
from barncount.server.store.objects import Objects
from barncount.server.store.results import Outcome, find_outcome
from barncount.v1.training_pb2 import ExportFramesResponse
from barncount.vision.arrays import Floats
from barncount.vision.likeness import TWINS, distances, likeness, most_varied
from barncount.vision.picture import Picture

_CONSIDERED, _CONSIDERED_FOR_EACH, _LOOKED_AT_FOR_EACH, _NEIGHBOURS = 1500, 200, 6, 7
_LEAST_LOOKED_AT = _PASSED_OVER_LOOKED_AT = 40
_BASE_WORTH = 0.05


@dataclass(frozen=True)
class Choice:
    frames: list[tuple[Frame, Outcome]]
    """The most useful first."""
    shortfall: str
    """Why they are fewer than were asked for, if they are."""


def frames_to_label(
    database: Database, objects: Objects, camera_id: int, span: tuple[Micros, Micros], limit: int
) -> Iterator[ExportFramesResponse]:
    choice = choose_frames(database, objects, camera_id, limit, span)
    for frame, outcome in choice.frames:
        if outcome.marks and (image := objects.get(frame.key)):
            marks = unpack(outcome.marks)
            yield ExportFramesResponse(
                capture_time=timestamp(frame.captured_at),
                image=image,
                species=SPECIES[marks.species],
                model=outcome.model,
                shortfall=choice.shortfall,
                **marks_field(marks),
            )


def choose_frames(
    database: Database,
    objects: Objects,
    camera_id: int,
    limit: int,
    span: tuple[Micros, Micros] = (0, FOREVER),
    passed_over: Collection[Micros] = (),
) -> Choice:
    """The frames in `passed_over` are not chosen, and nor are the twins of the latest of them."""
    most = min(_CONSIDERED, limit * _CONSIDERED_FOR_EACH + len(passed_over))
    with database.read() as connection:
        stored = _spread(connection, camera_id, *span, most)
        counted = [
            (frame, outcome)
            for frame in stored
            if (outcome := find_outcome(connection, frame)) and outcome.count is not None
        ]
        latest = sorted(passed_over)[-_PASSED_OVER_LOOKED_AT:]
        taken = [frame_at_or_before(connection, camera_id, moment) for moment in latest]
    counted = [each for each in counted if each[0].captured_at not in passed_over]
    worth = _BASE_WORTH + np.array(doubts([outcome for _, outcome in counted]))
    # The most doubtful, and as many from all over the span, for the sake of variety.
    half = max(limit * _LOOKED_AT_FOR_EACH, _LEAST_LOOKED_AT) // 2
    spread = np.linspace(0, len(counted) - 1, min(half, len(counted))).astype(int)
    indices = sorted({*np.argsort(-worth)[:half].tolist(), *spread.tolist()})
    likenesses = _likenesses(objects, {index: counted[index][0] for index in indices})
    for other in _likenesses(objects, dict(enumerate(filter(None, taken)))).values():
        for index, own in list(likenesses.items()):
            if distances(own[None], other[None]) < TWINS:
                del likenesses[index]
    looked_at = list(likenesses)
    varied = most_varied(np.array(list(likenesses.values())), worth[looked_at], limit)
    chosen = [counted[looked_at[index]] for index in varied]
    shortfall = _shortfall(len(stored), most, len(counted), len(indices), len(chosen))
    return Choice(chosen, shortfall if len(chosen) < limit else "")


def _shortfall(stored: int, most: int, counted: int, looked_at: int, chosen: int) -> str:
    kept = f"{stored} or more" if stored >= most else stored
    parts = [f"frames whose pictures are still kept: {kept}"]
    if stored > counted:
        parts.append(f"unusable or not counted yet: {stored - counted}")
    if looked_at > chosen:
        sample = f" of the {looked_at} that were compared" if looked_at < counted else ""
        parts.append(f"nearly the same as those chosen: {looked_at - chosen}{sample}")
    return " ".join(f"{part.capitalize()}." for part in parts)


def _likenesses(objects: Objects, frames: Mapping[int, Frame]) -> dict[int, Floats]:
    found = {}
    for index, frame in frames.items():
        with suppress(UnreadableError):
            found[index] = likeness(Picture.open(objects.get(frame.key) or b""))
    return found


def doubts(outcomes: Sequence[Outcome]) -> list[float]:
    """How far each count is from its neighbours' in time, plus how unsure its marks are."""
    counts, found = [outcome.count or 0 for outcome in outcomes], []
    for index, outcome in enumerate(outcomes):
        usual = statistics.median(counts[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1])
        unsure = unpack(outcome.marks).doubt if outcome.marks else 0
        found.append(min(1, (abs(counts[index] - usual) + unsure) / max(usual, 1)))
    return found


def _spread(
    connection: Connection, camera_id: int, start: Micros, end: Micros, most: int
) -> list[Frame]:
    """Frames that have their pictures, evenly over the span, without reading them all."""

    def between(low: Micros, limit: int, newest_first: bool = False) -> list[Frame]:
        span = low, end - 1
        return find_frames(connection, camera_id, span, limit, newest_first, with_pictures=True)

    if len(first := between(start, most + 1)) <= most:
        return first
    found, last = first[:1], between(start, 1, newest_first=True)[0].captured_at
    for left in range(most - 1, 0, -1):
        found += between(found[-1].captured_at + max(1, (last - found[-1].captured_at) // left), 1)
    return found
