import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount import BarncountError, Counter
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.marks.boxes import merge_pigs, rescored
from barncount.inference.marks.density import mean_density
from barncount.inference.record import Record, Settings
from barncount.inference.repository import find_model
from barncount.vision.boxes import ious
from barncount.vision.peaks import place_birds
from barncount.vision.picture import Picture
from tests import scenes


def test_passes_vote_on_each_pig():
    first = np.array([[0, 0, 10, 10, 0.9], [50, 0, 60, 10, 0.8]])
    second = np.array([[1, 0, 11, 10, 0.3]])
    expected = [[0.25, 0, 10.25, 10, 0.6], [50, 0, 60, 10, 0.4]]
    assert merge_pigs([first, second], 0.65, 0.5) == pytest.approx(np.array(expected))
    assert merge_pigs([first[:0], first[:0]], 0.65, 0.5).shape == (0, 5)


@given(st.integers(0, 999), st.integers(2, 6), st.floats(0.05, 0.95))
def test_a_merged_count_is_the_mean_of_the_passes_counts(seed, number, threshold):
    rng, pigs = np.random.default_rng(seed), np.add.outer(np.arange(9) * 20, [0, 0, 10, 10])
    passes = [np.column_stack([pigs, rng.random(9)])[rng.random(9) < 0.7] for _ in range(number)]
    expected = round(np.mean([(found[:, 4] >= threshold).sum() for found in passes]))
    assert (merge_pigs(passes, 0.65, threshold)[:, 4] >= threshold).sum() == expected


def test_passes_that_agree_keep_pigs_that_lie_close():
    pigs = np.array([[0, 0, 10, 10, 0.9], [2.5, 0, 12.5, 10, 0.8]])
    assert merge_pigs([pigs] * 3, 0.65, 0.5) == pytest.approx(pigs)


def test_each_model_keeps_its_own_threshold():
    pigs = np.array([[0, 0, 1, 1, score] for score in (0.1, 0.2, 0.6)])
    assert rescored(pigs, 0.2, 0.5)[:, 4] == pytest.approx([0.25, 0.5, 0.75])


@given(st.lists(st.tuples(st.integers(4, 40), st.integers(4, 40)), min_size=2, max_size=4))
def test_a_mean_map_has_the_mean_count_and_a_point_for_each_bird(shapes):
    maps = [np.random.default_rng(0).random(shape) / 9 for shape in shapes]
    mean = mean_density(maps)
    assert mean.sum() == pytest.approx(np.mean([density.sum() for density in maps]))
    assert place_birds(mean).shape == (round(mean.sum()), 2)


def test_augmentation_is_the_picture_its_mirror_and_a_larger_one():
    seen = []

    def first_pixels(batch):
        seen.append(batch[0])
        return batch[:, 4::8, 4::8].astype(np.float32)

    record = Record(
        name="a", version=1, species="chicken", architecture="", settings=Settings(320**2, 1)
    )
    picture = Picture.from_pixels(scenes.pen(size=(320, 320))[0])
    list(Ensemble((Member(first_pixels, record),), tta=True).passes(picture.resized, picture.size))
    assert [pixels.shape[:2] for pixels in seen] == [(320, 320), (320, 320), (416, 416)]
    assert np.array_equal(seen[1], seen[0][:, ::-1])


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_an_augmented_ensemble_finds_the_animals_where_they_are(species):
    pixels, boxes = scenes.pen(species)
    pixels[:, 420:] = scenes.floor((640, 384))[:, 420:]
    boxes = boxes[boxes[:, 2] < 420]
    result = Counter(species, ensemble=[species], tta=True).count(pixels)
    label = find_model(None, species).record.label
    assert (result.model, result.count) == ("+".join([label] * 2), len(boxes))
    if species == "pig":
        assert (ious(boxes, result.boxes).max(axis=1) > 0.7).all()
    else:
        points = place_birds(result.density) * (640, 384)
        assert (ious(boxes, np.hstack([points - 1, points + 1])) > 0).any(axis=1).all()


def test_an_ensemble_is_of_one_species_and_of_few_models():
    with pytest.raises(BarncountError, match="counts chickens"):
        Counter("pig", ensemble=["chicken"])
    with pytest.raises(BarncountError, match="up to 4"):
        Counter("pig", ensemble=["pig"] * 4)
