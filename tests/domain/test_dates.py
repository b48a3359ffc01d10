from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.common.errors import BarncountError
from barncount.domain.dates import UnknownOrderError, shown_order, to_iso


@pytest.mark.parametrize(
    ("text", "order", "iso"),
    [
        ("2026-04-03", "mdy", "2026-04-03"),
        ("2026/4/3 7:05", None, "2026-04-03T07:05:00"),
        ("20260403", None, "2026-04-03"),
        ("2026-04-03T14:30:05.25+02:00", None, "2026-04-03T14:30:05.25+02:00"),
        ("03.04.2026 14.30", "dmy", "2026-04-03T14:30:00"),
        ("4/3/26 12:10 AM", "mdy", "2026-04-03T00:10:00"),
        ("4/3/2026 2:30:00 PM UTC", "mdy", "2026-04-03T14:30:00Z"),
        ("04/04/2026", None, "2026-04-04"),
        ("03-Apr-26", None, "2026-04-03"),
        ("Friday, April 3rd, 2026", None, "2026-04-03"),
        ("3\u00a0Sept 2026", "mdy", "2026-09-03"),
    ],
)
def test_dates_as_they_are_written(text, order, iso):
    assert to_iso(text, order) == iso


@pytest.mark.parametrize("text", ["03/04/2026", "03.04.2026", "04/04/26", "26-04-03"])
def test_a_date_that_could_be_two_days_is_not_guessed(text):
    with pytest.raises(UnknownOrderError):
        to_iso(text, None)


@pytest.mark.parametrize("text", ["46115", "31/02/2026", "04/25/2026", "3 Foo 2026", "03/04", ""])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(BarncountError, match="is no date"):
        to_iso(text, "dmy")


@pytest.mark.parametrize(
    ("texts", "order"),
    [
        (["03/04/2026", "25/04/2026"], "dmy"),
        (["03/04/2026", "04/25/2026 08:00"], "mdy"),
        (["25/04/2026", "04/25/2026"], None),
        (["03/04/2026", "2026-04-25", "25 Apr 2026"], None),
    ],
)
def test_other_dates_can_show_the_order(texts, order):
    assert shown_order(texts) == order


@given(
    st.lists(st.dates(date(2000, 1, 1), date(2099, 12, 31)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d", "%d %B %Y", "%b %d, %Y"]),
)
def test_a_date_is_read_rightly_or_not_at_all(days, form):
    texts = [day.strftime(form) for day in days]
    for day, text in zip(days, texts, strict=True):
        try:
            assert to_iso(text, shown_order(texts)) == day.isoformat()
        except UnknownOrderError:
            assert "%b" not in form.lower()
