from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.common.errors import ServiceError
from barncount.domain.carrying import carry_rectangle
from barncount.domain.distribution import Sums, activity, distribution_of, whole_house
from barncount.domain.farm import Camera, Farm, Pen, View, merge
from barncount.domain.measuring import measured
from barncount.domain.times import SECOND
from barncount.vision.alignment import Motion
from barncount.vision.floor import Rectangle
from barncount.vision.floor_grid import Floor
from barncount.vision.zones import Zone
from tests.domain.test_estimate import view
from tests.vision.test_floor import SQUARE

EVEN, LEFT = np.full((40, 60), 0.05), ((0, 0), (0.5, 0), (0.5, 1), (0, 1))
ON_THE_LEFT = 2 * EVEN * (np.arange(60) < 30)
SLANTED = Rectangle(((0.3, 0.3), (0.7, 0.3), (0.8, 0.9), (0.2, 0.9)), 2, 3)
OVERHEAD = Rectangle(SQUARE, 2, 2)  # Its picture shows 25 m².


def figures(density, floor=None, area=None, weight=None):
    sums = Sums.of_frame(density, floor or Floor())
    return distribution_of(replace(sums, mean_weight_kg=weight), area)


def test_evenness_is_the_share_of_the_birds_that_could_stay_on_the_floor_that_there_is():
    assert figures(EVEN).evenness == pytest.approx(1)
    assert figures(ON_THE_LEFT).evenness == pytest.approx(0.5)
    assert figures(ON_THE_LEFT, Floor([Zone("pen", LEFT)])).evenness == pytest.approx(1)
    assert figures(EVEN / 20).evenness is None


def test_a_rectangle_takes_perspective_out_of_evenness():
    ten_to_the_m2 = 10 * Floor((), SLANTED).cells
    assert figures(ten_to_the_m2).evenness < 0.8
    assert figures(ten_to_the_m2, Floor((), SLANTED)).evenness == pytest.approx(1)


def test_activity_is_the_share_of_the_birds_that_moved_whatever_their_number():
    before = np.zeros((60, 200))
    before[10, 5::10] = 1
    after = np.hstack([before[:, :150], np.roll(before[:, 150:], 30, axis=0)])
    assert activity(before, before * 1.2, 10 * SECOND) == pytest.approx(0, abs=1e-6)
    assert activity(before, after, 10 * SECOND) == pytest.approx(0.25, abs=0.01)
    assert activity(before, after, 40 * SECOND) == pytest.approx(0.16, abs=0.01)
    assert activity(before, after, 61 * SECOND) == pytest.approx(0.14, abs=0.01)
    assert activity(before, after, 90 * SECOND) is activity(before, 0 * after, 10 * SECOND) is None


def test_frames_that_were_counted_at_different_scales_have_an_activity():
    finer = np.kron(ON_THE_LEFT, np.full((2, 2), 0.25))
    assert activity(ON_THE_LEFT, finer, 10 * SECOND) == pytest.approx(0, abs=0.01)
    assert activity(finer, EVEN, 10 * SECOND) == pytest.approx(0.5, abs=0.03)


@given(st.permutations(range(6)), st.integers(0, 6))
def test_sums_are_the_same_in_any_order_and_grouping(order, cut):
    frames = [
        Sums.of_frame(np.random.default_rng(n).random((20, 30)), Floor(), n) for n in range(6)
    ]
    first, second = (sum((frames[n] for n in ns), Sums()) for ns in (order[:cut], order[cut:]))
    whole = sum(frames, Sums())
    assert distribution_of(first + second, 9) == pytest.approx(distribution_of(whole, 9))
    assert np.allclose([(first + second).grid, (first + second).peaks], [whole.grid, whole.peaks])


def test_a_house_adds_its_floors_and_is_uneven_where_they_differ():
    parts = {
        view(1, "west"): figures(EVEN, area=10, weight=2),
        view(2, "west"): figures(EVEN / 2, area=10, weight=2),
        view(3, "east"): figures(EVEN / 3, area=10, weight=2),
    }
    assert whole_house(parts) == pytest.approx((3, 160, 20, 8, 16, 0.75, None))


def farm(area=1000, **rectangles):
    cameras = {n: Camera((View("house", floor=n),), "", rectangle=r) for n, r in rectangles.items()}
    return Farm("north", "UTC", {"house": Pen("chicken", area)}, cameras)


def areas(wanted, stored=None):
    return [camera.views[0].floor_area_m2 for camera in measured(wanted, stored).cameras.values()]


def test_a_house_gets_its_areas_once_it_has_its_own_and_every_view_is_measured():
    assert (
        areas(farm(a=OVERHEAD, b=None)) == areas(farm(None, a=OVERHEAD, b=OVERHEAD)) == [None] * 2
    )
    assert areas(farm(a=OVERHEAD, b=OVERHEAD)) == [25, 25]
    assert areas(farm(24, a=OVERHEAD)) == [24]


@pytest.mark.parametrize("prune", [False, True])
def test_a_farm_file_without_the_rectangle_keeps_it_and_an_empty_one_removes_it(prune):
    stored = measured(farm(a=OVERHEAD), None)
    assert measured(merge(stored, farm(a=None), prune), stored) == stored
    assert merge(stored, farm(a=Rectangle((), 0, 0)), prune).cameras["a"].rectangle is None


def test_a_view_of_the_horizon_or_of_more_than_the_pen_is_refused_with_advice():
    with pytest.raises(ServiceError, match="has only 20 m²"):
        areas(farm(20, a=OVERHEAD))
    steep = Rectangle(((0.45, 0.4), (0.55, 0.4), (0.9, 0.9), (0.1, 0.9)), 2, 9)
    with pytest.raises(ServiceError, match="draw a zone"):
        areas(farm(a=steep))


def test_a_rectangle_moves_with_its_picture_or_is_dropped_with_a_warning():
    zoomed = Motion(np.array([[2, 0, -0.5], [0, 2, -0.5], [0, 0, 1]]), 0.5)
    moved, warnings = carry_rectangle(OVERHEAD, zoomed, [OVERHEAD])
    assert (moved.area_m2(()), warnings) == (pytest.approx(25 / 4), [])
    moved, warnings = carry_rectangle(OVERHEAD, None, [OVERHEAD])
    assert (moved, len(warnings)) == (None, 1)
    assert carry_rectangle(SLANTED, zoomed, [OVERHEAD]) == (SLANTED, [])
