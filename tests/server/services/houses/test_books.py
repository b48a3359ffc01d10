"""A house's book and its capacity, against an estimate that may be far off."""

import pytest

from barncount.domain.farm import Camera, Farm, Pen, View
from tests.server.services.alerts.test_watching import Barn
from tests.server.store.test_store import save


def house(database, booked, **limits):
    """Cameras that count 40 each estimate 2,000."""
    barn, pen = Barn(database), Pen("chicken", 1000, booked, alert_after_seconds=1800, **limits)
    cameras = {name: Camera((View("a", floor=name, floor_area_m2=20),), "") for name in "ab"}
    save(database, Farm("north", "UTC", {"a": pen}, cameras))
    return barn


def test_cameras_over_the_fullest_part_raise_no_alert_once_the_book_is_confirmed(database):
    barn = house(database, 1000)
    barn.passes(40, a=40, b=40)
    assert "enter the book's number as a hand count" in barn.shown["count"].message
    barn.books("hand_count", 1000)
    barn.passes(40, a=40, b=40)
    assert barn.alerts == [("count", "a", "resolved")]
    barn.passes(40, a=8, b=8)
    assert ("count", "a", "open") in barn.alerts


@pytest.mark.parametrize(("booked", "alerts"), [(1700, []), (1900, [("overstocked", "a", "open")])])
def test_an_estimate_over_the_capacity_is_no_alert_while_the_book_may_be_right(
    database, booked, alerts
):
    barn = house(database, booked, mean_weight_kg=1, max_kg_per_m2=1.8)
    barn.passes(40, a=40, b=40)
    assert barn.alerts == alerts
