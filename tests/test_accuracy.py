"""The starters on real pictures. The floors lie just under the figures in docs/accuracy.md."""

import json

import cv2
import numpy as np
import pytest

from barncount.vision.picture import Picture
from barncount_training.datasets.dataset import Reading, read_dataset
from tests import scenes

FLOORS = {
    "pigs/pen-oblique/val": {"ap50": 0.96, "count_accuracy": 0.945},
    "pigs/pen-crowded/val-day": {"ap50": 0.927, "count_accuracy": 0.935},
    "pigs/pen-crowded/val-night": {"ap50": 0.87, "count_accuracy": 0.945},
    "pigs/photos/val": {"ap50": 0.905, "count_accuracy": 0.86},
    "chickens/house-iccke/val": {"count_accuracy": 0.95},
    "chickens/pens-tamu/val": {"count_accuracy": 0.95},
}
SITES = ["pigs/pen-oblique", "pigs/pen-crowded", "chickens/house-iccke", "chickens/pens-tamu"]


def species_of(labels):
    return labels.partition("s/")[0]


def first_frame(data, site):
    example = read_dataset(data / site / "train.json", species_of(site), Reading()).splits[
        "unsplit"
    ][0]
    return Picture.open(example.path).reduced(1), example.boxes


@pytest.mark.parametrize("labels", FLOORS)
def test_the_starters_hold_their_accuracy(barncount, data, labels):
    options = ["--species", species_of(labels), "--format", "json"]
    figures = json.loads(barncount("evaluate", data / f"{labels}.json", *options).stdout)
    assert figures["unusable"] == 0
    for name, floor in FLOORS[labels].items():
        assert figures[name] >= floor, name


@pytest.mark.parametrize("site", SITES)
def test_dim_frames_are_counted_and_blind_ones_are_not(counters, data, site):
    (pixels, boxes), counter = first_frame(data, site), counters[species_of(site)]
    assert counter.count(scenes.dim_infrared(pixels)).count == pytest.approx(len(boxes), rel=0.25)
    for spoil in (scenes.lights_off, scenes.fogged, scenes.thinly_fogged):
        assert counter.count(spoil(pixels)).status == "unusable"


@pytest.mark.parametrize("site", ["pigs/pen-oblique", "chickens/pens-tamu"])
def test_animals_an_eightieth_of_the_width_are_counted(counters, data, site):
    pixels, boxes = first_frame(data, site)
    length = np.median((boxes[:, 2:] - boxes[:, :2]).max(axis=1))
    side = int(np.ceil(80 * length / pixels.shape[1]))
    wall = np.tile(cv2.resize(pixels, None, fx=40 / length, fy=40 / length), (3, side, 1))
    count = counters[species_of(site)].count(wall).count
    assert count == pytest.approx(3 * side * len(boxes), rel=0.25)


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_real_litter_on_another_farm_counts_zero(counters, data, species):
    pixels = Picture.open(data / "unlabelled/broilers-cam3-1.jpg").reduced(1)
    height, width = pixels.shape[:2]
    bare = pixels[int(0.77 * height) :, int(0.4 * width) : int(0.6 * width)]
    assert counters[species].count(bare).count == 0
