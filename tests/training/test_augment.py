import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from barncount.vision.boxes import areas
from barncount_training.augment.coats import choose_down, make_chicks
from barncount_training.augment.cutouts import cut_out, paste_animals
from barncount_training.augment.sampler import FarmSampler
from barncount_training.augment.scene import Scene
from barncount_training.augment.tiles import lay_tile
from barncount_training.datasets.corpus import Part
from barncount_training.datasets.example import Example
from barncount_training.papers.augmentation import FrameSampler, cut_holes, shift_hsv
from barncount_training.recipe import Frame, Source, default_recipe

RECIPE = default_recipe("mobilenet-detector")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """One white ellipse on black."""
    y, x = np.mgrid[:301, :503] + 0.5
    path = tmp_path_factory.mktemp("example") / "ellipse.png"
    Image.fromarray(np.hypot((x - 160) / 60, (y - 190) / 35) < 1).save(path)
    return Example(path, (503, 301), np.array([[100.0, 155, 220, 225]]))


def assert_boxes_fit_what_is_bright(scene, tolerance):
    y, x = np.nonzero(scene.pixels.max(axis=2) > scene.pixels.max() / 2)
    extent = [*scene.boxes[:, :2].min(axis=0), *scene.boxes[:, 2:4].max(axis=0)]
    assert extent == pytest.approx([x.min(), y.min(), x.max() + 1, y.max() + 1], abs=tolerance)


@given(st.integers(0, 9999), st.floats(12, 60))
def test_a_box_follows_its_animal_through_a_warp(example, seed, size):
    scene = Scene.blank(448, 0)
    lay_tile(scene, (30, 20, 448, 448), example, size, RECIPE, np.random.default_rng(seed))
    assert_boxes_fit_what_is_bright(scene, tolerance=1.5)


@pytest.mark.parametrize("seed", range(5))
def test_pasted_animals_get_their_boxes(example, seed):
    rng, scene = np.random.default_rng(seed), Scene.blank(256, 0)
    while len(scene.boxes) < 3:
        paste_animals(scene, cut_out([example], True, rng), 40, 1.3, rng)
    covered = np.zeros((256, 256), bool)
    for x1, y1, x2, y2 in scene.boxes[:, :4].astype(int):
        covered[max(0, y1 - 1) : y2 + 1, max(0, x1 - 1) : x2 + 1] = True
    bright = scene.pixels.max(axis=2) > 20
    assert covered[bright].mean() > 0.98
    assert bright.sum() > 0.4 * areas(scene.boxes).sum()


def test_animals_that_a_teacher_labelled_are_pasted_too(example):
    recipe = replace(default_recipe("mobilenet-density"), litter=1, paste=1)
    sampler = FarmSampler([Part(Source("own", "unlabelled"), [example], [], [])], recipe)
    rng = np.random.default_rng(0)
    assert sum(len(sampler.scene(rng).boxes) for _ in range(5)) > 5


@given(st.integers(0, 9999))
def test_chicks_are_yellowish_and_still_paler_than_their_litter(seed):
    rng, scene = np.random.default_rng(seed), Scene.blank(96, 50)
    y, x = np.mgrid[:96, :96]
    scene.pixels[np.hypot(x - 48, y - 48) < 20] = 160
    scene.add_boxes(np.array([[28.0, 28, 68, 68]]), (0, 0, 96, 96))
    make_chicks(scene, choose_down(rng), 40, rng)
    chick, litter = scene.pixels[48, 48].astype(int), scene.pixels[5, 5].astype(int)
    assert chick[0] > chick[1] > chick[2]
    assert 80 < litter.mean() < chick.mean() - 15


def test_only_the_outlines_of_a_partly_labelled_picture_are_known(example):
    outline = np.array([[130.0, 170], [190, 170], [190, 210], [130, 210]])
    partial = Example(example.path, example.size, example.boxes, {0: outline}, complete=False)
    scene = Scene.blank(448, 0)
    x, y = lay_tile(scene, (0, 0, 448, 448), partial, 60, RECIPE, np.random.default_rng(0))
    known = scene.pixels[:y, :x][scene.known[:y, :x] > 0]
    assert len(known) > 800
    assert known.min() > 200


@given(st.integers(0, 9999), st.sampled_from([0, 1]), st.sampled_from([96, 256]))
def test_boxes_follow_their_animals_through_the_papers_augmentation(example, seed, mosaic, crop):
    frame = Frame(256, mosaic, flip=0.5, scale=0.5, translate=0.1)
    sampler = FrameSampler([Part(Source(""), [example], [], [])], frame, crop)
    scene = sampler.scene(np.random.default_rng(seed))
    bright = scene.pixels.min(axis=2) > 190
    for *box, in_view in scene.boxes:
        x1, y1, x2, y2 = np.round(box).astype(int)
        if in_view > 0.99:
            assert bright[y1:y2, x1:x2].mean() == pytest.approx(np.pi / 4, abs=0.08)
            assert (x1, y1, x2, y2) in scene.occluded
        bright[max(0, y1 - 1) : y2 + 1, max(0, x1 - 1) : x2 + 1] = False
    assert bright.sum() < 80  # Slivers have no box.


def test_hsv():
    red = np.array([[[200, 0, 0]]], np.uint8)
    assert shift_hsv(red, np.array([1 / 3, 0, -0.5])).tolist() == [[[0, 100, 0]]]
    assert shift_hsv(red, np.array([0, -1, 0])).tolist() == [[[200, 200, 200]]]


def test_cutout_blanks_patches_but_buries_no_animal():
    blanked = 0
    for seed in range(200):
        scene = Scene.blank(128, 0)
        scene.add_boxes(np.array([[60.0, 60, 64, 64]]), (0, 0, 128, 128))
        cut_holes(scene, np.random.default_rng(seed))
        blanked += scene.pixels.any()
        assert not scene.pixels[60:64, 60:64].all()
    assert blanked > 190
