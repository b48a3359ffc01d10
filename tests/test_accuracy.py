"""The starters on real pictures. The floors lie just under the figures in docs/accuracy.md."""

import json

import cv2
import numpy as np
import pytest

from barncount import Counter
from barncount.vision.picture import Picture
from barncount_training.datasets.dataset import Reading, read_dataset
from tests import scenes

FLOORS = {
    ("pig", "pigs/pen-oblique/val"): {"ap50": 0.97, "count_accuracy": 0.965},
    ("pig", "pigs/pen-crowded/val-day"): {"ap50": 0.9, "count_accuracy": 0.935},
    ("pig", "pigs/pen-crowded/val-night"): {"ap50": 0.89, "count_accuracy": 0.92},
    ("pig", "pigs/photos/val"): {"ap50": 0.925, "count_accuracy": 0.88},
    ("chicken", "chickens/house-iccke/val"): {"count_accuracy": 0.95},
    ("chicken", "chickens/pens-tamu/val"): {"count_accuracy": 0.955},
    ("chicken", "chickens/pen-chicks/val"): {"count_accuracy": 0.75},
    ("chicken", "chickens/hens-brown/val"): {"count_accuracy": 0.56},
    ("pig-thorough", "pigs/photos/val"): {"ap50": 0.93, "count_accuracy": 0.89},
    ("chicken-thorough", "chickens/house-iccke/val"): {"count_accuracy": 0.96},
    ("chicken-thorough", "chickens/pen-chicks/val"): {"count_accuracy": 0.79},
    ("chicken-thorough", "chickens/hens-brown/val"): {"count_accuracy": 0.74},
}
MOST_SIGHTINGS = {
    ("pig", "val"): 6,
    ("pig", "val-empty-pens"): 0,
    ("chicken", "val"): 8,
    ("chicken", "val-empty-pens"): 0,
    ("pig-thorough", "val-empty-pens"): 0,
    ("chicken-thorough", "val-empty-pens"): 2,
}
SITES = ["pigs/pen-oblique", "pigs/pen-crowded", "chickens/house-iccke", "chickens/pens-tamu"]


def species_of(labels):
    return labels.partition("s/")[0]


def first_frame(data, site):
    example = read_dataset(data / site / "train.json", species_of(site), Reading()).splits[
        "unsplit"
    ][0]
    return Picture.open(example.path).reduced(1), example.boxes


@pytest.mark.parametrize(("model", "labels"), FLOORS)
def test_the_starters_hold_their_accuracy(barncount, data, model, labels):
    options = ["--species", species_of(labels), "--model", model, "--format", "json"]
    figures = json.loads(barncount("evaluate", data / f"{labels}.json", *options).stdout)
    assert figures["unusable"] == 0
    for name, floor in FLOORS[model, labels].items():
        assert figures[name] >= floor, name


@pytest.mark.parametrize(("model", "folder"), MOST_SIGHTINGS)
def test_pictures_without_animals_seldom_get_a_count(data, model, folder):
    counter = Counter(model.removesuffix("-thorough"), model=model)
    counts = [result.count for result in counter.count_paths([data / "no-animals" / folder])]
    assert counts
    assert sum(map(bool, counts)) <= MOST_SIGHTINGS[model, folder]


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
