import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from barncount.errors import ModelError
from barncount.inference.repository import GRAPH, find_model
from barncount.vision.picture import Picture
from barncount_training.augment.scene import Scene
from barncount_training.export import check_parity
from barncount_training.losses.density import density_target
from barncount_training.losses.detection import varifocal
from barncount_training.networks import ARCHITECTURES
from barncount_training.networks.depthwise import DepthwiseConv
from barncount_training.versions import load_weights
from tests import scenes


def scene_of(species):
    pixels, boxes = scenes.pen(species, 2, 2, (128, 128), length=44)
    scene = Scene.blank(128, 0)
    scene.pixels = pixels
    scene.add_boxes(boxes, (0, 0, 128, 128))
    return scene


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_network_learns_a_scene_beside_an_empty_one(name):
    torch.manual_seed(0)
    network = ARCHITECTURES[name](pretrained=False).train()
    batch = [scene_of(network.species), Scene.blank(128, 90)]
    pixels = torch.from_numpy(np.stack([scene.pixels for scene in batch]))
    optimiser, losses = torch.optim.Adam(network.parameters(), 2e-3), []
    for _ in range(25):
        optimiser.zero_grad()
        loss = network.loss(network(pixels), batch)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.6 * losses[0]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_what_is_not_known_to_be_floor_teaches_nothing(name):
    network = ARCHITECTURES[name](pretrained=False)
    scene = scene_of(network.species)
    scene.boxes = scene.boxes[:1]
    scene.known[:, 64:] = 0
    raw = torch.zeros_like(network(torch.from_numpy(scene.pixels[None])), requires_grad=True)
    network.loss(raw, [scene]).backward()
    assert raw.grad[:, 12:, :7].any()
    assert not raw.grad[:, :, 8:].any()


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_a_starters_graph_agrees_with_its_weights_and_with_no_others(species):
    model = find_model(None, species)
    network = ARCHITECTURES[model.record.architecture](pretrained=False)
    load_weights(network, model)
    picture = Picture.from_pixels(scenes.pen(species)[0])
    check_parity(network, model.folder / GRAPH, picture)
    network.head.bias.data += 0.1
    with pytest.raises(ModelError, match="disagrees"):
        check_parity(network, model.folder / GRAPH, picture)


@given(st.sampled_from([3, 5]), st.sampled_from([1, 2]), st.integers(2, 12), st.integers(2, 12))
def test_the_fast_depthwise_gradients_are_torchs_own(kernel, stride, height, width):
    torch.manual_seed(0)
    layer = DepthwiseConv(8, kernel, stride)
    features = torch.randn(2, 8, height, width, requires_grad=True)
    fast, plain = (
        torch.autograd.grad(layer.train(mode)(features).square().sum(), [features, layer.weight])
        for mode in (True, False)
    )
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)


@given(st.lists(st.tuples(*[st.floats(0, 60)] * 2, *[st.floats(1, 90)] * 2), max_size=20))
def test_a_density_target_sums_to_its_birds(birds):
    boxes = torch.tensor([(x, y, x + w, y + h, 1) for x, y, w, h in birds]).reshape(-1, 5)
    assert density_target(boxes, 8, 11).sum() == pytest.approx(len(birds), abs=1e-3)


def test_varifocal_loss():
    losses = varifocal(torch.logit(torch.tensor([0.8, 0.8])), torch.tensor([0.5, 0]))
    assert losses.tolist() == pytest.approx([0.5 * np.log(2.5), 0.48 * np.log(5)])
