import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from barncount.inference.cells import BOX, proposals
from barncount.inference.loading import load_ensemble
from barncount.inference.marks import Boxes
from barncount.inference.record import Settings
from barncount.inference.scale import input_size
from barncount.inference.tiling import run_tiled
from tests import scenes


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
    cells = run_tiled(own_boxes, pixels, Boxes, Settings(first_pixels=1, max_pixels=1))
    y, x = np.mgrid[: 32 * rows : 8, : 32 * columns : 8]
    assert np.array_equal(cells[..., :2], pixels[::8, ::8, :2])
    assert np.array_equal(proposals(cells)[:, :, 1, BOX], np.dstack([x, y, x + 8, y + 8]))


@given(st.integers(1, 50_000), st.integers(1, 50_000))
def test_an_input_has_about_the_area_asked_for_whatever_its_shape(width, height):
    columns, rows = input_size((width, height), 200_000)
    assert columns % 32 == rows % 32 == 0
    assert 0.75 < columns * rows / 200_000 < 1.3


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_a_fast_starters_count_does_not_change_with_tiling(species):
    ensemble = load_ensemble(species)
    (member,) = ensemble.members
    length = round(1.2 * member.record.settings.animal_size)
    pixels = scenes.pen(species, 900 // (2 * length), 600 // (2 * length), (896, 576), length)[0]
    pixels[:, :300] //= 2  # So that a network that pools over its input would differ.

    def total(tile):
        settings = replace(member.record.settings, tile=tile)
        cells = run_tiled(member.engine, pixels, ensemble.kind, settings)
        return ensemble.kind.decode([(cells, settings)], (896, 576), None).total

    assert total(1024) > 10
    assert total(320) == pytest.approx(total(1024), rel=0.01)
