"""Have the thorough model count a few frames of each camera that is due, between live work."""

import logging
from statistics import fmean

from barncount.common.errors import ModelError, UnreadableError
from barncount.domain.opinions import after_round
from barncount.server.services.counting.frame_counter import FrameCounter
from barncount.server.store import opinions
from barncount.server.store.database import Database
from barncount.server.store.models import Version
from barncount.server.store.opinions import Round
from barncount.server.store.results import Job, Outcome

_log = logging.getLogger(__name__)


def give_next_opinion(database: Database, counter: FrameCounter, thorough: Version) -> bool:
    """Returns whether a camera wanted one. After an outage, its round comes again by its lease."""
    with database.read() as connection:
        if not opinions.any_wanted(connection, counter.species):
            return False
    with database.write() as connection:
        claimed = opinions.claim_round(connection, counter.species)
    if claimed is None:
        return True
    counted = _count(counter, thorough, claimed)
    pairs: dict[int, list[tuple[float, float]]] = {}
    gaps = []
    for (job, fast), outcome in zip(claimed.frames, counted, strict=True):
        if outcome and outcome.by_view:
            both = {view: (fast[view], outcome.by_view[view].fractional or 0) for view in fast}
            gaps.append((sum(abs(a - b) for a, b in both.values()), job.frame, outcome))
            for view_id, pair in both.items():
                pairs.setdefault(view_id, []).append(pair)
    at = claimed.frames[-1][0].frame.captured_at
    found = {
        view_id: after_round(claimed.before.get(view_id), at, *map(fmean, zip(*own, strict=True)))
        for view_id, own in pairs.items()
    }
    is_disputed = any(each.verdict == "disagrees" and each.at == at for each in found.values())
    shown = max(gaps, key=lambda gap: gap[0])[1:] if is_disputed else None
    with database.write() as connection:
        opinions.finish_round(connection, claimed, {**claimed.before, **found}, shown)
    return True


def _count(counter: FrameCounter, thorough: Version, claimed: Round) -> list[Outcome | None]:
    def attempt(job: Job, scale: int | None) -> Outcome | None:
        try:
            return counter.count_in_gaps(job, thorough, scale)
        except (ModelError, UnreadableError) as error:
            _log.warning("frame %d gets no second opinion: %s", job.frame.id, error)
            return None

    (first_job, _), *others = claimed.frames
    first = attempt(first_job, None)
    return [first, *(attempt(job, first.scale if first else None) for job, _ in others)]
