import msgspec
import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from barncount.common.errors import ModelError
from barncount.inference import onnx_runtime
from barncount.inference.counting import count_picture
from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.repository import GRAPH, find_model
from barncount.vision.picture import Picture
from barncount_training.augment.scene import Scene
from barncount_training.designs import ARCHITECTURES, read_design
from barncount_training.export import check_parity, export_graph, save_compactly
from barncount_training.losses.labels import Labels
from barncount_training.networks import build_network
from barncount_training.networks.depthwise import DepthwiseConv
from barncount_training.quantise import quantise
from barncount_training.recipe import default_recipe
from barncount_training.versions import load_weights
from tests import scenes

SMALL = {"width": 0.125, "head_width": 0.05, "frozen_stages": 2, "pretrained": False}
torch.set_num_threads(1)  # Threads that wait for each other crawl beside other tests.


def build(name, small=True, **switches):
    torch.manual_seed(0)
    design = msgspec.to_builtins(read_design(name, default_recipe(name).network))
    reduced = {key: value for key, value in SMALL.items() if small and key in design}
    return build_network(name, read_design(name, design | reduced | switches), pretrained=False)


def scene_of(name):
    pixels, boxes = scenes.pen(ARCHITECTURES[name].species, 2, 2, (128, 128), length=44)
    scene = Scene.blank(128, 0)
    scene.pixels, scene.gap = pixels, 64
    scene.add_boxes(boxes, (0, 0, 128, 128))
    return scene


def assert_triton_supports(graph):
    """The pinned image has ONNX Runtime 1.20 or later, which reads IR version 10 and opset 21."""
    model = onnx.load(graph)
    assert model.ir_version <= 10
    assert all(opset.domain == "" and opset.version <= 21 for opset in model.opset_import)


def parameters(network):
    return sum(weight.numel() for weight in network.parameters())


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_network_learns_a_scene_and_exports_as_it_is(name, tmp_path):
    network, batch = build(name).train(), [scene_of(name), Scene.blank(128, 90)]
    pixels = network.encoder()(torch.from_numpy(np.stack([scene.pixels for scene in batch])))
    optimiser, losses = torch.optim.Adam(network.parameters(), 3e-3), []
    for _ in range(60 if "yolo" in name else 32):
        optimiser.zero_grad()
        loss = network.loss(network(pixels), Labels.of(batch))
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.9 * losses[0]
    assert all(w.grad is not None for w in network.parameters() if w.requires_grad)
    for weight in network.parameters():
        weight.data = weight.data.half().float()
    save_compactly(export_graph(network), tmp_path / "model.onnx")
    assert_triton_supports(tmp_path / "model.onnx")
    check_parity(network, tmp_path / "model.onnx", Picture.from_pixels(batch[0].pixels))


@pytest.mark.parametrize(
    ("name", "in_the_paper"), [("yolov5s", 7.022), ("yolov7-tiny", 6.018), ("io-yolov5", 12.338)]
)
def test_a_detector_has_its_papers_parameters(name, in_the_paper):
    assert parameters(build(name, small=False)) / 1e6 == pytest.approx(in_the_paper, rel=0.005)


def test_dfccnet_has_its_papers_parameters_with_the_trunk_that_makes_its_kernels():
    network = build("dfccnet", small=False)
    total = 2 * parameters(network.stages) + parameters(network.head)
    assert total / 1e6 == pytest.approx(17.89, abs=0.01)


def test_dfccnet_counts_a_crop_the_same_in_training_and_in_use():
    network = build("dfccnet")
    network.design = msgspec.structs.replace(network.design, pretrained=True)
    pixels = torch.from_numpy(scene_of("dfccnet").pixels[None])
    with torch.no_grad():
        assert torch.equal(network.train()(pixels)[0], network.eval()(pixels)[0])


@pytest.mark.parametrize(
    ("name", "switch"),
    [
        *(("yolov5s", {s: True}) for s in ("shuffle_attention", "sarfb", "gsppfc", "eca")),
        *(("yolov7-tiny", {s: True}) for s in ("focal_ciou", "varifocal")),
        *(("io-yolov5", {s: False}) for s in ("simam", "ghost")),
        ("dfccnet", {"strides": [8]}),
        ("dfccnet", {"scales": [1]}),
        ("dfccnet", {"adaptive_target": False}),
    ],
    ids=str,
)
def test_each_switch_acts_alone(name, switch):
    batch = [scene_of(name)]
    with torch.no_grad():
        plain, switched = (
            network.loss(network(torch.from_numpy(batch[0].pixels[None])), Labels.of(batch))
            for network in (build(name), build(name, **switch))
        )
    assert switched.isfinite()
    assert switched != plain


@pytest.mark.parametrize("name", ["mobilenet-detector", "mobilenet-density", "yolov5s", "dfccnet"])
def test_what_is_not_known_to_be_floor_teaches_nothing(name):
    network, scene = build(name), scene_of(name)
    scene.boxes = scene.boxes[:1]
    scene.known[:, 64:] = 0
    raw = network(torch.from_numpy(scene.pixels[None]))
    raw = [torch.full_like(each, 0.1, requires_grad=True) for each in raw]
    network.loss(raw, Labels.of([scene])).backward()
    gradient = raw[0].grad[0, 0] if name == "dfccnet" else raw[0].grad[0]
    middle = len(gradient) // 2
    assert gradient[middle:, :middle].any()
    assert not gradient[:, middle:].any()


@pytest.mark.parametrize("name", ["pig", "chicken", "pig-thorough", "chicken-thorough"])
def test_a_starters_graph_agrees_with_its_weights_and_with_no_others(name):
    species = name.removesuffix("-thorough")
    model = find_model(name, species)
    network = build(model.record.architecture)
    assert parameters(network) == model.record.parameters
    assert_triton_supports(model.folder / GRAPH)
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


@pytest.mark.parametrize("species", ["pig", "chicken"])
def test_a_starters_network_still_counts_in_int8(species, tmp_path):
    model = find_model(None, species)
    network = build(model.record.architecture)
    load_weights(network, model)
    pixels, boxes = scenes.pen(species)
    picture = Picture.from_pixels(pixels)
    batches = [picture.resized(size)[None] for size in ((352, 224), (672, 416))]
    quantise(export_graph(network), batches, tmp_path / "int8.onnx")
    member = Member(onnx_runtime.load(tmp_path / "int8.onnx"), model.record)
    assert count_picture(picture, Ensemble((member,))).count == pytest.approx(len(boxes), abs=1)
