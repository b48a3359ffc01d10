from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.domain.alerts import Bias
from barncount.domain.attention import (
    Standing,
    difference_in_period,
    head_counts,
    standing_of,
    worst_first,
)
from barncount.domain.estimate import Estimate
from barncount.domain.farm import Pen
from barncount.domain.inventory import Inventory
from barncount.domain.times import DAY, HOUR

MIDNIGHT = 20_000 * DAY


def judge(count, booked, state="fresh", trust="unchecked", bias=None):
    estimate = None if count is None else Estimate(count, count, count, 1)
    inventory = Inventory(state, "", estimate, MIDNIGHT)
    return standing_of(Pen("pig"), booked, inventory, trust, bias, MIDNIGHT, UTC)


@pytest.mark.parametrize(
    ("pen", "concern", "difference"),
    [
        (judge(27, 30), None, -3),
        (judge(26, 30), "off", -4),
        (judge(34, 30), "off", 4),
        (judge(0, 30), "off", -30),
        (judge(28, 30, bias=Bias(30, 30)), "off", -2),
        (judge(26, 30, bias=Bias(30, 26)), None, -4),
        (judge(20, 30, trust="doubtful"), "doubtful", -10),
        (judge(20, None), None, None),
        (judge(20, 30, "stale"), "unseen", None),
        (judge(None, 30, "unknown"), "unseen", None),
        (judge(None, 30, "paused"), None, None),
    ],
)
def test_a_pen_against_its_book(pen, concern, difference):
    assert (pen.concern, pen.difference) == (concern, difference)


@pytest.mark.parametrize(("booked", "concern"), [(25_000, None), (26_001, "off")])
def test_a_house_is_off_only_outside_its_range(booked, concern):
    seen = Inventory("fresh", "", Estimate(20_000, 15_000, 26_000, 9, extrapolated=True), 0)
    assert standing_of(Pen("chicken"), booked, seen, "checked", None, 0, UTC).concern == concern


@pytest.mark.parametrize(
    ("seen_at", "asked_at", "concern"),
    [
        (19.5, 21, None),
        (19.5, 29.9, None),
        (22, 29, None),
        (19.5, 30.5, "unseen"),
        (12, 21, "unseen"),
        (19.5, 45, "unseen"),
    ],
)
def test_a_pen_keeps_the_evenings_count_through_its_night(seen_at, asked_at, concern):
    last = Inventory("stale", "", Estimate(30, 30, 30, 9), MIDNIGHT + int(seen_at * HOUR))
    pen, moment = Pen("pig", counting_hours="06:00-20:00"), MIDNIGHT + int(asked_at * HOUR)
    assert standing_of(pen, 30, last, "checked", None, moment, UTC).concern == concern


@pytest.mark.parametrize(("concern", "words"), [(None, "as near to"), ("off", "5000 fewer")])
def test_a_total_claims_no_loss_that_a_houses_range_leaves_open(concern, words):
    house = Standing("chicken", 25_000, Estimate(20_000, 15_000, 26_000, 9, True), concern)
    assert head_counts([house])[0].against_book.startswith(words)


def test_the_worst_come_first():
    pens = [judge(5, 10), judge(80, 100), judge(1, 30, trust="doubtful")]
    pens += [judge(None, 90, "unknown"), judge(None, 9, "unknown"), judge(29, 30)]
    assert sorted([*pens[3:], *pens[:3]], key=worst_first) == pens


NUMBERS = st.none() | st.integers(0, 60)
STATES = st.sampled_from(["fresh", "stale", "paused"])


@given(st.lists(st.builds(judge, NUMBERS, NUMBERS, STATES), min_size=1), NUMBERS)
def test_a_head_count_has_every_pen_once_and_no_figure_of_an_unseen_one(pens, booked):
    (total,) = head_counts(pens)
    assert total.counted_pens + total.unseen_pens + total.paused_pens == len(pens)
    assert (total.estimate is None) == (total.counted_pens == 0)
    if total.booked is not None:
        assert total.difference == total.estimate.count - total.booked
    more, hens = head_counts([*pens, judge(9, booked, "stale"), Standing("chicken", 5)])
    assert vars(more) == vars(total) | {"unseen_pens": total.unseen_pens + 1}
    assert (hens.estimate, hens.booked, hens.difference) == (None, None, None)


def test_a_period_is_compared_with_the_nearest_number_in_its_book():
    assert [difference_in_period(count, [None, 12, 8]) for count in (12, 8, 7)] == [0, 0, -1]
    assert difference_in_period(12, [None]) is None
