import random

import pytest

from barncount.domain.losses import shortfall
from barncount.domain.times import HOUR


def verdict(days, booked=33, hours=range(24)):
    """Each day is the animals that were there. By night, the camera sees a tenth fewer of them."""
    rng = random.Random(0)
    shares = [
        (
            (24 * day + hour) * HOUR,
            (animals + rng.gauss(0, 0.3)) * (0.9 if hour > 11 else 1) / booked,
        )
        for day, animals in enumerate(days)
        for hour in hours
    ]
    found = shortfall(shares, 24 * len(days) * HOUR, booked)
    return found.holds if found else "not judged"


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([33, 33, 33, 32], True),
        ([33, 33, 33, 33], False),
        ([33, 33, 33, 34], False),
        ([33, 33, 32], "not judged"),
        pytest.param([33, 33, 33, 32, 32], None, id="it stays open the next day"),
        pytest.param([33, 32, 34, 33, 32], None, id="a pen whose days differ that much"),
        pytest.param([33 - day / 10 for day in range(8)], None, id="a slow drift"),
    ],
)
def test_a_day_is_compared_with_those_before(days, expected):
    assert verdict(days) == expected


def test_a_large_flock_needs_a_share_and_a_short_day_enough_hours():
    assert verdict([10_000] * 3 + [9950], 10_000) is False
    assert verdict([10_000] * 3 + [9800], 10_000) is True
    assert verdict([33, 33, 33, 30], hours=range(4)) == "not judged"
