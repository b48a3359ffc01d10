import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.inference.cells import BOX, COVER, DENSITY, QUALITY, SCORE, SIZE, proposals
from barncount.inference.marks import Boxes, Density, range_of, unpack
from barncount.inference.marks.base import SURE_COLOUR, UNSURE_COLOUR
from barncount.inference.marks.boxes import find_pigs
from barncount.inference.record import Settings
from barncount.vision.zones import Zone


@given(st.integers(1, 25), st.integers(1, 25), st.integers(0, 99))
def test_each_pig_is_found_once_wherever_it_lies(columns, rows, seed):
    """Each block of 7 by 7 cells proposes its own box 98 times."""
    cells = np.zeros((7 * rows, 7 * columns, 14), np.float32)
    y, x = np.mgrid[: 7 * rows, : 7 * columns] // 7 * 56
    proposals(cells)[..., BOX] = np.dstack([x, y, x + 56, y + 56])[:, :, None]
    proposals(cells)[..., QUALITY] = np.random.default_rng(seed).uniform(0.1, 1, (*x.shape, 2))
    proposals(cells)[..., SCORE] = 0.9
    pigs = find_pigs(cells, (10 * columns, 30 * rows), Settings(1, 1))
    expected = [[10 * i, 30 * j, 10 * i + 10, 30 * j + 30] for i, j in np.ndindex(columns, rows)]
    assert sorted(pigs[:, :4].round(3).tolist()) == expected


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        (Boxes, "boxes", np.array([[1, 2, 30, 40, 0.75]], np.float32)),
        (Boxes, "boxes", np.zeros((0, 5), np.float32)),
        (Density, "density", np.array([[0, 0.25], [0.5, 1]], np.float16)),
    ],
)
def test_marks_come_back_as_packed_and_from_an_earlier_releases_npz(kind, name, values):
    stored = io.BytesIO()
    np.savez_compressed(stored, **{name: values})
    for marks in map(unpack, (kind(values.astype(float)).pack(), stored.getvalue())):
        assert (type(marks), marks.values.dtype) == (kind, values.dtype)
        assert np.array_equal(marks.values, values)


def decoded(scores, min_score=None):
    """One pig in every eighth cell, counted by a model that adds up scores."""
    cells = np.zeros((1, 8 * len(scores), 8), np.float32)
    for index, score in enumerate(scores):
        proposals(cells)[0, 8 * index, 0] = 64 * index, 0, 64 * index + 50, 8, 0.9, score
    settings = Settings(1, 1, min_score=0.6, summed_from=0.125)
    return Boxes.decode([(cells, settings)], (640, 80), min_score)


@pytest.mark.parametrize(
    ("scores", "min_score", "total"),
    [
        ([1, 0.5, 0.5], None, 2),
        ([0.75, 0.25, 0.25, 0.0625], None, 1.25),
        ([0.5, 0.5, 0.5], None, 0),  # No box is sure enough for the picture to hold a pig.
        ([1, 0.5, 0.5], 0.4, 3),
        ([1, 0.5, 0.5], 0.9, 1),
    ],
)
def test_scores_add_up_to_the_count_unless_a_threshold_is_given(scores, min_score, total):
    assert decoded(scores, min_score).total == total


@given(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=30))
def test_the_best_boxes_are_shown_and_their_number_is_the_count(scores):
    marks = decoded(scores)
    assert marks.values[:, 4].tolist() == sorted(scores, reverse=True)[: round(marks.total)]


def peaks(masses, rows=3):
    density = np.zeros((rows, 3 * len(masses)))
    density[rows // 2, 1::3] = masses
    return Density(density)


@pytest.mark.parametrize(
    ("marks", "whole", "left"),
    [
        (decoded([1] * 10), (10, 10), (5, 5)),
        (decoded([1] * 4 + [0.5] * 4), (4, 8), (4, 4)),  # 6 ± 1.645 √(4 / 4)
        (decoded([0.5] * 4), (0, 4), (0, 2)),  # It counts 0, and may well hold pigs.
        (decoded([1] + [0.25] * 9, min_score=0.2), (1, 10), (1, 5)),  # It counts 10.
        (peaks([1, 2, 1, 1], 400), (5, 5), (3, 3)),
        (peaks([1] * 20 + [1.5] * 4, 400), (24, 28), (12, 12)),
        (peaks([1] * 4), (2, 7), (1, 3)),  # Close by: 4 * 1.1 ± 1.645 * 4 * 0.32
        (peaks([0] * 4), (0, 0), (0, 0)),
    ],
)
def test_a_range_is_as_wide_as_its_own_animals_are_unsure(marks, whole, left):
    zone, size = Zone.parse("left=0,0,.5,0,.5,1,0,1"), (640, 80)
    points, animals = marks.spread(size)
    in_zone = round(animals[zone.contains(points)].sum())
    assert range_of(round(marks.total), marks.chances(size)) == whole
    assert range_of(in_zone, marks.chances(size), zone) == left


def test_many_unsure_peaks_widen_the_range_of_the_sure_birds_too():
    marks, left = peaks([1] * 4 + [1.5] * 12, 400), Zone.parse("left=0,0,.25,0,.25,1,0,1")
    assert range_of(22, marks.chances((640, 80))) == (12, 36)  # 22 * 1.1 ± 1.645 √(3 + 7.04²)
    assert range_of(4, marks.chances((640, 80)), left) == (2, 7)


def birds_with(covers, **settings):
    """The cells of a row of whole birds, each seen with its own cover."""
    cells = np.zeros((400, 3 * len(covers), 3), np.float32)
    cells[200, 1::3, DENSITY], cells[200, 1::3, COVER] = 1, covers
    return cells, Settings(1, 1, **settings)


@pytest.mark.parametrize(
    ("covers", "limit", "count", "high"),
    [
        ([1] * 20 + [0.6], 0, 21, 22),
        ([1] * 20 + [0.6], 0.8, 20, 23),
        ([0] * 3, 0, 0, 8),  # As the search for a scale leaves a picture that it doubts.
    ],
)
def test_a_bird_too_unsure_to_count_is_still_in_the_range(covers, limit, count, high):
    marks = Density.decode([birds_with(covers, min_peak_cover=limit)], (640, 80), None)
    assert (marks.total, range_of(count, marks.chances((640, 80))).high) == (count, high)


@pytest.mark.parametrize("way", [1, -1])
def test_an_ensembles_range_holds_the_birds_that_one_model_left_out(way):
    passes = [birds_with([1] * 20), birds_with([0] * 20)][::way]
    marks = Density.decode(passes, (640, 80), None)
    assert marks.total == 10
    assert range_of(10, marks.chances((640, 80))).high > 20


def test_a_teacher_teaches_only_the_birds_that_it_is_sure_of():
    cells, settings = birds_with([0.99, 0.85, 0.95])
    cells[..., SIZE] = 8
    sure, unsure = Density.lesson(cells, settings, (9, 400))
    assert (sorted(sure[:, 0].round()), unsure[:, 0].round().tolist()) == ([1, 7], [4])


def test_each_birds_point_is_on_a_peak_and_not_between_two():
    masses = [0.9, 0.1, 0.7, 2.1, 0.3, 0.9]
    points = peaks(masses).shapes((3 * len(masses), 3))[:, 0]
    assert sorted(points[:, 0]) == pytest.approx([1.5, 7.5, 10.5, 10.5, 16.5], abs=0.35)


def test_a_large_flock_of_sure_birds_still_has_a_range():
    assert range_of(200, peaks([1] * 200, 400).chances((640, 80))) == (193, 207)


@pytest.mark.parametrize("marks", [decoded([1] * 5 + [0.6] * 5), peaks([1, 1, 0.6, 1.4])])
def test_unsure_animals_are_drawn_in_another_colour_also_once_stored(marks):
    canvas = unpack(marks.pack()).draw(np.zeros((80, 640, 3), np.uint8), 1, on_heat_map=False)
    for half, colour, other in zip(
        np.hsplit(canvas, 2), *[(SURE_COLOUR, UNSURE_COLOUR)[::way] for way in (1, -1)], strict=True
    ):
        inner = half[:, 5:-5]
        assert (inner == colour).all(axis=2).any()
        assert not (inner == other).all(axis=2).any()


@pytest.mark.parametrize("side", [24, 40, 72])
def test_a_birds_box_is_as_large_as_the_bird(side):
    bell = np.exp(-0.5 * ((np.arange(40) - 19.5) / (side / 8 / 5)) ** 2)
    (box,) = Density(np.outer(bell, bell) / bell.sum() ** 2).boxes((320, 320))
    assert box[2:] - box[:2] == pytest.approx([side, side], rel=0.2)
