from zoneinfo import ZoneInfo

import pytest

from barncount.domain.alerts import Bias
from barncount.domain.estimate import Estimate
from barncount.domain.inventory import Inventory
from barncount.domain.opinions import after_round, rest_after
from barncount.domain.times import DAY, HOUR, MINUTE
from barncount.domain.trust import Witness, assess, level_of_period

NOW = 100 * DAY
SAME, APART, GROSS, NONE = (30, 32), (22, 30), (10, 30), (0, 0)


def after(*rounds, at=NOW):
    opinion = None
    for counts in rounds:
        opinion = after_round(opinion, at, *counts)
    return opinion


@pytest.mark.parametrize(
    ("rounds", "verdict", "rest"),
    [
        ([SAME], "agrees", 20 * HOUR),
        ([(3, 4)], "agrees", 20 * HOUR),
        ([GROSS], "disagrees", 20 * HOUR),
        ([APART], "unsure", 10 * MINUTE),
        ([APART, APART], "disagrees", 20 * HOUR),
        ([APART, SAME], "agrees", 20 * HOUR),
        ([SAME, GROSS], "agrees", 10 * MINUTE),
        ([SAME, GROSS, SAME, GROSS], "agrees", 10 * MINUTE),
        ([SAME, GROSS, GROSS], "disagrees", 20 * HOUR),
        ([GROSS, SAME], "disagrees", 10 * MINUTE),
        ([GROSS, SAME, SAME], "agrees", 20 * HOUR),
        ([SAME, NONE], "empty", 3 * HOUR),
        ([NONE, (0, 30)], "disagrees", 20 * HOUR),
    ],
)
def test_only_a_lasting_difference_changes_a_verdict(rounds, verdict, rest):
    opinion = after(*rounds)
    assert (opinion.verdict, rest_after([opinion])) == (verdict, rest)


def view(*rounds, floor="", moved="", at=NOW):
    return Witness("cam", floor, moved, after(*rounds, at=at))


@pytest.mark.parametrize(
    ("views", "bias", "level"),
    [
        ([view()], None, "unchecked"),
        ([view(SAME)], None, "checked"),
        ([view(SAME, at=NOW - 8 * DAY)], None, "unchecked"),
        ([view(NONE)], None, "unchecked"),
        ([view(NONE)], Bias(0, 0, NOW), "unchecked"),
        ([view(SAME, floor="a"), view(floor="b")], None, "unchecked"),
        ([view(SAME, floor="a"), view(NONE, floor="b")], None, "checked"),
        ([view(SAME, floor="a"), view(GROSS, floor="b")], None, "doubtful"),
        ([view(SAME, floor="a"), view(floor="a", moved="it has")], None, "checked"),
        ([view(SAME, floor="a"), view(floor="b", moved="it has")], None, "doubtful"),
        ([view()], Bias(30, 26, NOW), "checked"),
        ([view(SAME)], Bias(30, 25, NOW), "doubtful"),
        ([view()], Bias(0, 12, NOW), "doubtful"),
        pytest.param([view(GROSS)], Bias(10, 10, NOW), "checked", id="a hand count overrules"),
        pytest.param(
            [view(GROSS)], Bias(10, 10, NOW - 2 * DAY), "doubtful", id="an old one doesn't"
        ),
    ],
)
def test_trust(views, bias, level):
    inventory = Inventory("fresh", "", Estimate(1, 1, 1, 1), NOW)
    trust = assess(inventory, views, bias, ZoneInfo("UTC"))
    assert trust.level == level
    assert level == "checked" or all(reason.advice for reason in trust.reasons)


@pytest.mark.parametrize(
    ("views", "bias", "level"),
    [
        ([view(floor="a")], None, "unchecked"),
        ([view(SAME, floor="a"), view(floor="b", moved="it has")], None, "checked"),
        ([view(GROSS, floor="a")], None, "doubtful"),
        ([view(SAME, floor="a")], Bias(25_000, 20_000, NOW), "checked"),
        ([view(SAME, floor="a")], Bias(30_000, 20_000, NOW), "doubtful"),
    ],
)
def test_a_house_is_judged_by_its_range_and_its_working_cameras_and_not_by_hand(views, bias, level):
    inventory = Inventory("fresh", "", Estimate(20_000, 15_000, 27_000, 9, True), NOW, ("b",))
    trust = assess(inventory, views, bias, ZoneInfo("UTC"))
    assert trust.level == level
    assert not any("hand count" in reason.advice for reason in trust.reasons)


def test_two_models_that_agree_do_not_vouch_for_a_rough_estimate():
    rough = Inventory("fresh", "", Estimate(20_000, 9_000, 40_000, 9, True), NOW, is_rough=True)
    trust = assess(rough, [view(SAME)], None, ZoneInfo("UTC"))
    assert (trust.level, trust.reasons[0].text[:13]) == ("unchecked", "So few places")


@pytest.mark.parametrize(
    ("changes", "level"),
    [
        ([], "unchecked"),
        ([(-5, "doubtful"), (0.1, "checked"), (24, "doubtful")], "checked"),
        ([(-5, "checked"), (3, "doubtful"), (4, "checked")], "doubtful"),
        ([(23.9, "doubtful")], "doubtful"),
        ([(30, "checked")], "unchecked"),
    ],
)
def test_a_day_keeps_the_trust_that_it_had(changes, level):
    assert level_of_period([(hours * HOUR, to) for hours, to in changes], 0, DAY) == level
