import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.vision.floor import WHOLE_PICTURE, Rectangle
from barncount.vision.floor_grid import Floor, coarse
from barncount.vision.zones import Zone

SQUARE = ((0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7))


def photographed(points, height, tilt):
    """By a pinhole camera that looks at the floor's origin, `tilt` radians from straight down."""
    x, y = np.array(points, float).T
    depth = height / np.cos(tilt) + y * np.sin(tilt)
    return tuple(zip(0.5 + 0.5 * x / depth, 0.5 - 0.5 * y * np.cos(tilt) / depth, strict=True))


@given(st.floats(2.5, 5), st.floats(0, 0.7), st.floats(0, 3), st.booleans())
def test_any_rectangle_measures_any_other_part_of_the_floor(height, tilt, turn, backwards):
    turned = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    tapped = photographed((np.array(WHOLE_PICTURE) - 0.5) * (2, 1) @ turned, height, tilt)
    rectangle = Rectangle(tapped[::-1], 1, 2) if backwards else Rectangle(tapped, 2, 1)
    triangle = photographed([(-1.5, -1), (1.5, -1), (0, 2)], height, tilt)
    assert rectangle.fault is None
    assert rectangle.area_m2(triangle) == pytest.approx(4.5)
    cells = Floor([Zone("pen", triangle)], rectangle).cells
    assert cells.sum() == pytest.approx(4.5, rel=0.05)


def test_a_view_that_reaches_the_horizon_has_no_area_but_its_near_part_has():
    rectangle = Rectangle(photographed(np.array(WHOLE_PICTURE) * 6 - 3, 2, 1.1), 6, 6)
    assert rectangle.area_m2(()) is None
    assert rectangle.area_m2([(0, 0.5), (1, 0.5), (1, 1), (0, 1)]) > 0


@pytest.mark.parametrize("side", [2.5, 4])
def test_a_rectangles_error_is_what_taps_three_pixels_off_do_to_the_area(side):
    corners = np.array(photographed((np.array(WHOLE_PICTURE) - 0.5) * side, 3, 0.3))
    slips = np.random.default_rng(0).normal(0, 0.01, (300, 4, 2))
    areas = [Rectangle(corners + slip, side, side).area_m2(()) for slip in slips]
    error = Rectangle(tuple(map(tuple, corners)), side, side).error(())
    assert error == pytest.approx(np.std(areas) / np.mean(areas), rel=0.25)


@pytest.mark.parametrize(
    ("corners", "side", "fault"),
    [
        (SQUARE[:3], 2, "4 corners"),
        ((*SQUARE[:2], *SQUARE[:1:-1]), 2, "in order"),
        (((0.3, 0.3), (0.5, 0.5), (0.7, 0.7), (0.3, 0.7)), 2, "in a line"),
        (np.multiply(SQUARE, 1080).tolist(), 2, "fractions"),
        (np.multiply(SQUARE, np.nan).tolist(), 2, "fractions"),
        (np.divide(SQUARE, 3).tolist(), 2, "too small"),
        (SQUARE, 0, "sides"),
        (SQUARE, 400, "sides"),
    ],
)
def test_a_rectangle_that_would_mismeasure_is_refused(corners, side, fault):
    assert fault in Rectangle(corners, side, 2).fault


@given(st.integers(8, 200), st.integers(8, 200), st.integers(0, 99))
def test_the_grid_keeps_every_bird(rows, columns, seed):
    density = np.random.default_rng(seed).random((rows, columns)) ** 9
    assert coarse(density).sum() == pytest.approx(density.sum())
