from pathlib import Path

import numpy as np
import pytest
import torch

from barncount.inference.repository import find_model
from barncount_training.adapt import steps_for
from barncount_training.blending import blend, blend_with_parent, choose_share, label_error
from barncount_training.datasets.example import Example
from barncount_training.designs import read_design
from barncount_training.evaluation.predictions import Prediction
from barncount_training.networks import build_network
from barncount_training.plan import make_plan
from barncount_training.versions import load_weights
from tests import scenes
from tests.miscounting import flock


@pytest.mark.parametrize(
    ("half", "quarter", "share"), [(0.0, 0.0, 0.5), (0.14, 0.3, 0.5), (0.2, 0.1, 0.25), (1, 1, 0)]
)
def test_as_much_of_the_parent_is_kept_as_costs_little(half, quarter, share):
    assert choose_share({0: 0.1, 0.25: quarter, 0.5: half}.__getitem__, 0.5) == share


def test_weights_are_blended_and_counters_are_not():
    trained = {"weight": torch.tensor([4.0]), "batches": torch.tensor(9)}
    parent = {"weight": torch.tensor([8.0]), "batches": torch.tensor(1)}
    assert blend(trained, parent, 0.25) == {"weight": 5, "batches": 9}


@pytest.mark.parametrize(("count", "error"), [(8, 0.2), (10, 0), (13, 0), (14, 0.1)])
def test_an_unsure_place_may_hold_an_animal_or_none(count, error):
    example = Example(Path("a.jpg"), (9, 9), np.zeros((10, 4)), ignored=np.zeros((3, 4)))
    assert label_error(Prediction(example, True, count)) == error


@pytest.mark.parametrize(("blindness", "share"), [(0.01, 0.5), (100, 0)])
def test_a_parent_that_sees_nothing_is_left_out(tmp_path, blindness, share):
    starter = find_model(None, "chicken")
    record = starter.record
    design = read_design(record.architecture, record.design)
    network = build_network(record.architecture, design, False)
    load_weights(network, starter)
    parent = {name: weights.clone() for name, weights in network.state_dict().items()}
    trained = parent["head.bias"][0].item()
    parent["head.bias"][0] -= blindness
    (tmp_path / "flock.jpg").write_bytes(flock(0)[0])
    examples = [Example(tmp_path / "flock.jpg", (448, 256), np.zeros((6, 4)))]

    assert blend_with_parent(network, parent, record, examples, 0.5) == share
    assert network.head.bias[0].item() == pytest.approx(trained - share * blindness, abs=1e-5)


def test_only_adapting_keeps_its_parent_unasked(tmp_path):
    scenes.write_coco(tmp_path / "set", "pig")

    def kept(dataset, *lines):
        plan = make_plan(dataset, "pig", "north", parent="pig", recipe_lines=lines)
        return plan.recipe.keep_parent

    assert (kept(None), kept(None, "keep_parent = 0"), kept(tmp_path / "set")) == (0.5, 0, 0)


@pytest.mark.parametrize(("pictures", "animals", "steps"), [(4, 5, 300), (30, 20, 2400)])
def test_fewer_animals_are_trained_on_for_fewer_steps(pictures, animals, steps):
    assert steps_for([Example(Path("a.jpg"), (9, 9), np.zeros((animals, 4)))] * pictures) == steps
