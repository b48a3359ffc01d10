import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.inference.cells import BOX, QUALITY, SCORE, proposals
from barncount.inference.marks import Boxes, Density, unpack
from barncount.inference.marks.boxes import find_pigs
from barncount.inference.record import Settings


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
def test_marks_are_stored_as_one_named_array(kind, name, values):
    stored = io.BytesIO()
    np.savez_compressed(stored, **{name: values})
    marks = unpack(stored.getvalue())
    assert type(marks) is kind
    assert np.array_equal(marks.values, values)
    assert kind(values.astype(float)).pack() == stored.getvalue()
