"""The starters' ranges on real pictures. docs/accuracy.md has the figures."""

import numpy as np

from barncount_training.datasets.dataset import Reading, read_dataset

PIG_PENS = ["pen-oblique/val", "pen-crowded/val-day", "pen-crowded/val-night"]


def measured(counters, data, species, labels):
    """For each picture: the labelled animals, the count, low and high."""
    dataset = read_dataset(data / f"{species}s/{labels}.json", species, Reading())
    examples = dataset.splits["unsplit"]
    results = counters[species].count_paths(example.path for example in examples)
    pairs = zip(examples, results, strict=True)
    return np.array([(len(e.boxes), r.count, r.low, r.high) for e, r in pairs])


def share_inside(sets):
    labelled, _, low, high = np.vstack(sets).T
    return np.mean((low <= labelled) & (labelled <= high))


def test_nine_in_ten_pig_counts_lie_in_their_range_which_is_narrow_in_a_pen(counters, data):
    *pens, photos = (measured(counters, data, "pig", each) for each in [*PIG_PENS, "photos/val"])
    assert 0.85 <= share_inside([*pens, photos]) <= 0.97
    for _, count, low, high in (pen.T for pen in pens):
        assert (high - low).sum() < 0.25 * count.sum()


def test_nine_in_ten_chicken_counts_lie_in_their_range_on_unseen_farms_too(counters, data):
    sites = ("house-iccke", "pens-tamu", "pen-chicks", "hens-brown")
    sets = [measured(counters, data, "chicken", f"{site}/val") for site in sites]
    assert 0.85 <= share_inside(sets) <= 0.97
    assert share_inside(sets[2:]) >= 0.85
    for _, count, low, high in (known.T for known in sets[:2]):
        assert (high - low).sum() < 0.35 * count.sum()
