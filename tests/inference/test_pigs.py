import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from barncount.inference.cells import BOX, QUALITY, SCORE, proposals
from barncount.inference.pigs import find_pigs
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
