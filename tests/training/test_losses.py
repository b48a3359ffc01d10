"""The losses work on a whole batch at once, and must give what each crop alone would."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from barncount.vision.boxes import suppress_overlaps
from barncount_training.augment.scene import Scene
from barncount_training.designs import MobileDesign
from barncount_training.losses.detection import survivors_of
from barncount_training.losses.labels import Labels
from barncount_training.networks import build_network
from barncount_training.networks.imitation import Imitator


def random_boxes(rng, *shape):
    corners = rng.uniform(0, 40, (*shape, 2))
    return np.concatenate([corners, corners + rng.uniform(8, 24, (*shape, 2))], -1, dtype="f")


def labels_of(*herds):
    scenes = [Scene.blank(64, 0) for _ in herds]
    for scene, boxes in zip(scenes, herds, strict=True):
        scene.add_boxes(boxes, (0, 0, 64, 64))
    return Labels.of(scenes)


@given(st.integers(0, 1000), st.integers(0, 60))
def test_suppression_in_a_batch_is_that_of_counting(seed, offered):
    boxes = random_boxes(np.random.default_rng(seed), 3, 60)
    kept = survivors_of(torch.tensor(boxes), (torch.arange(60) < offered).expand(3, -1), 0.3)
    for crop, flags in zip(boxes, kept, strict=True):
        expected = suppress_overlaps(crop[:offered], -np.arange(offered), 0.3)
        assert np.flatnonzero(flags).tolist() == expected.tolist()


def test_each_place_of_each_crop_has_one_winner_at_most():
    rng = np.random.default_rng(0)
    labels = labels_of(random_boxes(rng, 2), random_boxes(rng, 0), random_boxes(rng, 1))
    claims = torch.tensor([[3.0, 1, 2, 0], [1, 2, 2, -1], [1, 0, 1, 1]])
    assert labels.winners(claims).int().tolist() == [[1, 0, 0, 0], [0, 1, 1, 0], [1, 0, 1, 1]]


@pytest.mark.parametrize("name", ["mobilenet-detector", "mobilenet-density"])
def test_the_order_of_the_crops_does_not_matter(name):
    rng, network = np.random.default_rng(0), build_network(name, MobileDesign(), False).eval()
    herds = [random_boxes(rng, animals) for animals in (5, 0, 9)]
    shapes = [each.shape for each in network(torch.zeros(3, 64, 64, 3, dtype=torch.uint8))]
    raw = [torch.tensor(rng.normal(0, 0.7, shape), dtype=torch.float32) for shape in shapes]
    loss, backwards = network.loss(raw, labels_of(*herds)), [each.flip(0) for each in raw]
    assert network.loss(backwards, labels_of(*herds[::-1])) == pytest.approx(loss.item())
    assert network.loss(backwards, labels_of(*herds)) != pytest.approx(loss.item())


def test_imitation_draws_the_backbone_towards_dinov2():
    torch.manual_seed(0)
    network = Imitator(build_network("mobilenet-density", MobileDesign(), False), weight=1, crops=2)
    pixels = torch.randint(256, (3, 64, 64, 3), dtype=torch.uint8)
    assert [len(each) for each in network(pixels)] == [3, 2]
    optimiser, misfits = torch.optim.Adam(network.student.parameters(), 1e-2), []
    for _ in range(5):
        optimiser.zero_grad()
        misfits.append(network(pixels)[-1].mean())
        misfits[-1].backward()
        optimiser.step()
    assert misfits[-1] < misfits[0] - 0.01
