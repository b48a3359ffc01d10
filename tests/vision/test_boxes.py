import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.vision.boxes import ious, match, suppress_overlaps


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ((0, 0, 4, 2), 1),
        ((2, 0, 6, 2), 1 / 3),
        ((1, 0, 2, 2), 1 / 4),
        ((5, 3, 9, 9), 0),
        ((1,) * 4, 0),
    ],
)
def test_iou(other, expected):
    assert ious(np.array([[0.0, 0, 4, 2]]), np.array([other], float)) == pytest.approx(expected)


@given(st.integers(0, 400), st.integers(0, 99), st.floats(0.1, 0.9))
def test_suppression_drops_just_the_boxes_that_a_better_kept_one_overlaps(number, seed, limit):
    rng = np.random.default_rng(seed)
    corners, ranks = rng.uniform(0, 60, (number, 2)), rng.random(number)
    boxes = np.hstack([corners, corners + rng.uniform(5, 30, (number, 2))])
    kept = suppress_overlaps(boxes, ranks, limit)
    beaten = (ious(boxes, boxes[kept]) > limit) & (ranks[:, None] < ranks[kept])
    assert sorted(kept) == np.flatnonzero(~beaten.any(axis=1)).tolist()


def test_suppression_has_no_cap():
    corners = np.array(list(np.ndindex(50, 50)), float)
    assert len(suppress_overlaps(np.hstack([corners, corners + 1]), np.ones(2500), 0.5)) == 2500


def test_a_label_is_claimed_once():
    labelled = np.array([[0.0, 0, 10, 10], [20, 0, 30, 10]])
    found = np.array([[1.0, 0, 10, 10], [0, 0, 10, 10], [26, 0, 36, 10], [20, 0, 30, 9]])
    assert match(found, labelled).tolist() == [True, False, False, True]
