"""From the birds on a few parts of a house's floor to those in all of it, with a 90% range.

It is the ratio estimator of survey sampling, and takes the parts to be chosen without regard to
where the birds are. docs/houses.md has how often the range holds, and where it doesn't.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from barncount.domain.times import MINUTE, Micros

_NINE_IN_TEN = 1.645
# Two or three views say little of how much a floor varies. So what is usual is taken as known too,
# with the weight of this many further views.
_USUAL_VIEWS = 4
_PLACES = 0.3
"""How much a view's density differs from its house's for good, as a standard deviation."""
_FLOCKING = 2
"""The variance of a view's count as birds come and go, for each bird in it."""
_RESHUFFLED = 10 * MINUTE
"""After this long, the birds in a view are taken to be a new draw."""


class Sample(NamedTuple):
    birds: float
    """The mean over time."""
    area: float
    error: float = 0
    """Half of the model's own 90% range, which no length of time narrows."""


def extrapolate(samples: Sequence[Sample], area: float, span: Micros) -> tuple[float, float, float]:
    """The birds in `area`, and their range. The samples were watched for `span`."""
    birds, seen, error = map(sum, zip(*samples, strict=True))
    # Views that happen to be bare don't prove that the house is, so the range allows for a bird.
    views, density, some = len(samples), birds / seen, max(1, birds)
    concentration = sum((each.area / seen) ** 2 for each in samples)  # 1 / views, if all are alike.
    squares = sum(each.area * (each.birds / each.area - density) ** 2 for each in samples)
    scatter = squares * seen / some**2
    observed = scatter / (1 - concentration) if views > 1 else 0
    # Only the coming and going evens out with time.
    usual = _PLACES**2 + _FLOCKING / (max(1, birds / views) * (1 + span / _RESHUFFLED))
    freedom = _USUAL_VIEWS + views - 1
    variance = (_USUAL_VIEWS * usual + (views - 1) * observed) / freedom
    sampling = _student(freedom) * math.sqrt(variance * concentration * (1 - seen / area))
    # A factor, not a difference, as thin views are many and crowded ones few.
    factor = math.exp(math.hypot(sampling, error / some))
    count = density * area
    return count, max(count / factor, birds - error), some / seen * area * factor


def _student(freedom: int) -> float:
    """The 95th percentile of Student's t, by Fisher's expansion. From 4 up, it is within 1%."""
    z = _NINE_IN_TEN
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
