"""When a count is an alert. docs/alerts.md has how the limits were chosen, and what they notice.

Each rule cuts the alert's span of time into three periods, and takes a count for each. It gives
True to open the alert, False to resolve it, and None to leave it as it is. The gap between the
limits for opening and for resolving keeps noise from doing both in turn.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from barncount.domain.estimate import Estimate
from barncount.domain.farm import Pen
from barncount.domain.losses import Shortfall
from barncount.domain.times import Micros

Kind: TypeAlias = Literal[
    "count",
    "overstocked",
    "camera",
    "link",
    "doubtful",
    "moved",
    "crowding",
    "activity",
    "evenness",
]

PARTS = 3
# An alert needs a difference above both: a number of animals, and a share of the herd.
_UNVERIFIED, _VERIFIED = (2, 0.12), (1, 0.05)
_FAR_FROM_HAND_COUNT = (1, 0.15)
_EU_BROILER_KG_PER_M2 = 33
_EU_PIG_M2_UP_TO_KG = {10: 0.15, 20: 0.2, 30: 0.3, 50: 0.4, 85: 0.55, 110: 0.65, math.inf: 1}


@dataclass(frozen=True)
class Bias:
    by_hand: int
    by_camera: int
    at: Micros = 0
    """The time of the hand count."""

    @property
    def agrees(self) -> bool:
        least, share = _FAR_FROM_HAND_COUNT
        return abs(self.by_camera - self.by_hand) <= max(least, share * self.by_hand)

    @property
    def factor(self) -> float:
        """The share of the herd that the camera sees, such as 0.9. 1 where either count was 0."""
        return self.by_camera / self.by_hand if self.by_hand and self.by_camera else 1


def count_is_off(
    counts: Sequence[int],
    booked: Collection[int],
    now: int,
    bias: Bias | None,
    short: Shortfall | None = None,
) -> bool | None:
    """`booked` has every count that the book had during the span, and `now` its last.

    With `short`, small losses are left to whole days, in which a low night is no loss.
    """
    factor = bias.factor if bias else 1
    wide, narrow = (max(least, share * now) for least, share in (_UNVERIFIED, _VERIFIED))
    to_open, to_resolve = narrow if bias and not short else wide, (narrow if bias else wide) / 2
    if max(counts) < min(booked) * factor - to_open or min(counts) > max(booked) * factor + to_open:
        return True
    if short and short.holds is not False:
        return short.holds
    is_back = all(abs(count - now * factor) <= to_resolve for count in counts[1:])
    return False if is_back else None


def capacity(pen: Pen) -> int | None:
    """The most animals that it may hold. None without its area, and a weight or a limit."""
    weight, each = pen.mean_weight_kg, [pen.min_m2_per_animal or 0]
    if weight and pen.max_kg_per_m2:
        each.append(weight / pen.max_kg_per_m2)
    elif weight and not pen.min_m2_per_animal:
        for_a_pig = next(area for limit, area in _EU_PIG_M2_UP_TO_KG.items() if weight <= limit)
        each.append(for_a_pig if pen.species == "pig" else weight / _EU_BROILER_KG_PER_M2)
    if not (pen.floor_area_m2 and max(each)):
        return None
    return math.floor(round(pen.floor_area_m2 / max(each), 6))


def is_overstocked(parts: Sequence[Estimate], most: int, bias: Bias | None) -> bool | None:
    factor = bias.factor if bias else 1
    if all(round(part.count / factor) > most for part in parts):
        return True
    # Far under the limit in two parts, or under it in all three with nearly every frame.
    clearly = all(part.count / factor <= 0.9 * most for part in parts[1:])
    return False if clearly or all(round(part.high / factor) <= most for part in parts) else None
