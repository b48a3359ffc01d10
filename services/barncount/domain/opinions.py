"""A second opinion: what the thorough model makes of a view, beside the model that counts it.

A round compares their mean counts of a few frames. Times are capture times.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from barncount.domain.times import DAY, HOUR, MINUTE, Micros

FRAMES_A_ROUND = 3
LASTS = 7 * DAY
_ANIMALS, _SHARE, _GROSS = 1.5, 0.2, 2
_SOON, _WHILE_EMPTY = 10 * MINUTE, 3 * HOUR
_DAILY = 20 * HOUR  # So that the rounds go round the clock, and see the night too.


@dataclass(frozen=True)
class Opinion:
    verdict: Literal["agrees", "disagrees", "empty", "unsure"]
    since: Micros
    at: Micros
    """The last round that gave this verdict. The two counts are that round's."""
    fast: float
    thorough: float
    contested: bool = False
    """A later round went the other way, and the next one decides."""


def after_round(before: Opinion | None, at: Micros, fast: float, thorough: float) -> Opinion:
    """It takes two rounds in a row to overturn a verdict, or to doubt a moderate difference."""
    gap = abs(fast - thorough) / max(_ANIMALS, _SHARE * max(fast, thorough))
    found = Opinion("disagrees" if gap > 1 else "agrees", at, at, fast, thorough)
    if max(fast, thorough) < 0.5:
        return replace(found, verdict="empty")
    if before is None or before.verdict == "empty":
        return replace(found, verdict="unsure", contested=True) if 1 < gap <= _GROSS else found
    if found.verdict == before.verdict:
        return replace(found, since=before.since)
    return found if before.contested else replace(before, contested=True)


def rest_after(opinions: Iterable[Opinion]) -> Micros:
    """Until a camera's next round, given the opinions of its views."""
    rests = (
        _SOON if each.contested else _WHILE_EMPTY if each.verdict == "empty" else _DAILY
        for each in opinions
    )
    return min(rests, default=_SOON)
