import numpy as np
import pytest
from msgspec.structs import replace

from barncount.inference.counting import count_picture
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.loading import load_ensemble
from barncount.inference.marks import Density, range_of
from barncount.inference.record import Settings
from barncount.inference.scale import run_at_best_scale, scale_of
from barncount.vision.picture import Picture
from tests import scenes

SMALL_PIGS = scenes.pen("pig", 6, 4, (960, 576), length=50)[0]


@pytest.fixture(scope="module")
def count():
    """Gives the result, and how many pixels the network was shown for it."""
    (member,) = load_ensemble("pig").members

    def count(pixels, scale=None):
        shown = []

        def engine(batch):
            shown.append(batch[..., 0].size)
            return member.engine(batch)

        ensemble = Ensemble((Member(engine, member.record),))
        return count_picture(Picture.from_pixels(pixels), ensemble, scale=scale), sum(shown)

    return count


def test_a_known_scale_gives_the_same_count_for_less_work(count):
    searched, work = count(SMALL_PIGS)
    known, less_work = count(SMALL_PIGS, searched.scale)
    assert (known.count, known.scale) == (searched.count, searched.scale)
    assert less_work < work


@pytest.mark.parametrize("scale", [1, 10**9])
def test_a_wrong_scale_is_corrected(count, scale):
    assert count(SMALL_PIGS, scale)[0].count == 24


def test_an_empty_floor_has_no_scale(count):
    result, _ = count(scenes.floor(), 200_000)
    assert (result.count, result.fractional_count, result.scale) == (0, 0, None)


@pytest.mark.parametrize(("cover", "count", "high"), [(0.96, 1, 1), (0.94, 0, 3)])
def test_a_picture_with_no_certain_bird_counts_none_but_its_range_keeps_them(cover, count, high):
    cells = np.zeros((40, 40, 3), np.float32)
    cells[20, 20] = cover, 16, 1
    settings = Settings(320**2, 320**2, animal_size=16, min_cover=0.95)
    found = run_at_best_scale(lambda _: cells, (320, 320), settings)
    marks = Density.decode([(found, settings)], (320, 320), None)
    assert (marks.total, range_of(count, marks.chances((320, 320))).high) == (count, high)
    assert bool(scale_of(found, settings)) == bool(count)


@pytest.mark.parametrize("tta", [False, True])
@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_a_model_that_is_never_sure_enough_counts_nothing(species, tta):
    (member,) = load_ensemble(species).members
    picture = Picture.from_pixels(scenes.pen(species)[0])
    assert count_picture(picture, Ensemble((member,), tta)).count
    record = replace(member.record, settings=replace(member.record.settings, min_cover=2))
    assert count_picture(picture, Ensemble((Member(member.engine, record),), tta)).count == 0
