import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from barncount.inference.cells import BOX, proposals
from barncount.inference.marks import Boxes
from barncount.inference.scale import input_size
from barncount.inference.tiling import run_tiled


def own_boxes(batch):
    """A network whose cells report their first pixel, and themselves as their box."""
    assert batch[0].size <= 3 * 600_000
    assert batch.shape[1] % 32 == batch.shape[2] % 32 == 0
    y, x = np.mgrid[: batch.shape[1] : 8, : batch.shape[2] : 8]
    return np.dstack([batch[0, ::8, ::8, :2], *[x, y, x + 8, y + 8, x * 0, y * 0] * 2])[
        None
    ].astype(np.float32)


@given(st.integers(1, 60), st.integers(1, 60))
def test_tiles_join_into_the_cells_of_the_whole(columns, rows):
    pixels = np.random.default_rng(0).integers(0, 255, (32 * rows, 32 * columns, 3), np.uint8)
    cells = run_tiled(own_boxes, pixels, Boxes)
    y, x = np.mgrid[: 32 * rows : 8, : 32 * columns : 8]
    assert np.array_equal(cells[..., :2], pixels[::8, ::8, :2])
    assert np.array_equal(proposals(cells)[:, :, 1, BOX], np.dstack([x, y, x + 8, y + 8]))


@given(st.integers(1, 50_000), st.integers(1, 50_000))
def test_an_input_has_about_the_area_asked_for_whatever_its_shape(width, height):
    columns, rows = input_size((width, height), 200_000)
    assert columns % 32 == rows % 32 == 0
    assert 0.75 < columns * rows / 200_000 < 1.3
