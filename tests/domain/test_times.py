from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.common.errors import ServiceError
from barncount.domain.times import (
    HOUR,
    day_span,
    from_datetime,
    hour_start,
    parse_time,
    to_datetime,
)

BERLIN = ZoneInfo("Europe/Berlin")
ZONES = ["Europe/Berlin", "Asia/Kathmandu", "America/Santiago", "America/Havana", "UTC"]


@pytest.mark.parametrize(
    "text",
    ["2026-07-01T14:30", " 2026-07-01 14:30:00 ", "2026-07-01t12:30z", "2026-07-01T08:30-04:00"],
)
def test_a_time_without_an_offset_is_the_farms(text):
    assert parse_time(text, BERLIN) == datetime(2026, 7, 1, 12, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2026-10-25T02:30", "twice"),
        ("2026-03-29T02:30", "skipped"),
        ("01/02/2026", "not a time"),
        ("0026-03-01T08:00", "the year 26 "),
        ("0001-01-01", "the year 1 "),
        ("9999-12-31T23:59-12:00", "the year 9999 "),
    ],
)
def test_an_ambiguous_time_is_refused(text, cause):
    with pytest.raises(ServiceError, match=cause):
        parse_time(text, BERLIN)


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_days_on_which_the_clocks_change(day, hours):
    start, end = day_span(from_datetime(parse_time(f"{day}T12:00", BERLIN)), BERLIN)
    assert end - start == hours * HOUR


@given(st.integers(1_600_000_000 * 10**6, 1_900_000_000 * 10**6), st.sampled_from(ZONES))
def test_a_moment_lies_in_its_hour_and_the_hour_in_its_day(moment, name):
    zone = ZoneInfo(name)
    hour, (midnight, next_midnight) = hour_start(moment, zone), day_span(moment, zone)
    assert midnight <= hour <= moment < hour + HOUR <= next_midnight
    assert to_datetime(hour, zone).minute == 0
    assert from_datetime(to_datetime(moment, zone)) == moment
