from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.domain.alerts import Bias, capacity, count_is_off
from barncount.domain.book import balances
from barncount.domain.farm import Pen
from barncount.domain.losses import Shortfall
from barncount.domain.times import CountingHours, from_datetime


@pytest.mark.parametrize(
    ("weight", "each"),
    [(10, 0.15), (10.1, 0.2), (30, 0.3), (50, 0.4), (85, 0.55), (110, 0.65), (111, 1)],
)
def test_the_eus_room_for_a_pig(weight, each):
    assert capacity(Pen("pig", floor_area_m2=100 * each, mean_weight_kg=weight)) == 100


def test_other_limits():
    house = {"species": "chicken", "floor_area_m2": 1000}
    assert capacity(Pen(**house, mean_weight_kg=2.2)) == 15_000
    assert capacity(Pen(**house, mean_weight_kg=2, max_kg_per_m2=39)) == 19_500
    assert capacity(Pen(**house, mean_weight_kg=2, min_m2_per_animal=0.1)) == 10_000
    assert capacity(Pen(**house)) is None


@pytest.mark.parametrize(
    ("counts", "booked", "bias", "verdict"),
    [
        ([28, 28, 28], [30], None, None),
        ([26, 26, 26], [30], None, True),
        ([34, 35, 34], [30], None, True),
        ([26, 29, 26], [30], None, None),
        ([26, 29, 30], [30], None, False),
        ([35, 35, 35], [35, 30], None, None),
        ([26, 26, 26], [30], Bias(30, 26), False),
        ([23, 23, 23], [30], Bias(30, 26), True),
    ],
)
def test_a_count_is_off_only_where_it_stays_off(counts, booked, bias, verdict):
    assert count_is_off(counts, booked, booked[-1], bias) is verdict


@pytest.mark.parametrize(
    ("count", "by_day", "verdict"),
    [(25, False, None), (23, False, True), (27, True, True), (27, None, None), (27, False, False)],
)
def test_whole_days_judge_small_differences_where_they_can(count, by_day, verdict):
    assert count_is_off([count] * 3, [30], 30, Bias(30, 27), Shortfall(1, by_day)) is verdict


@given(st.integers(10, 20_000), st.lists(st.integers(-1, 1), min_size=3, max_size=3))
def test_noise_at_the_limit_never_resolves_an_alert(booked, noise):
    limit = next(n for n in range(booked, -1, -1) if count_is_off([n] * 3, [booked], booked, None))
    assert count_is_off([limit + each for each in noise], [booked], booked, None) is not False


def test_a_book_starts_at_its_first_count_or_arrival():
    entries = [
        ("death", 1),
        ("arrival", 30),
        ("sale", 4),
        ("hand_count", 25),
        ("move_out", 5),
        ("stated", None),
    ]
    assert list(balances(entries)) == [None, 30, 26, 25, 20, None]


@pytest.mark.parametrize(
    ("hours", "inside"), [("6-20:30", [6, 20]), ("22:00-06:00", [5, 22]), ("", [5, 6, 20, 22])]
)
def test_counting_hours_go_by_the_farms_clocks(hours, inside):
    zone = ZoneInfo("Europe/Berlin")
    moments = {
        hour: from_datetime(datetime(2026, 3, 29, hour, tzinfo=zone)) for hour in (5, 6, 20, 22)
    }
    assert [
        h for h, moment in moments.items() if CountingHours.parse(hours).open_for(moment, zone)
    ] == inside
