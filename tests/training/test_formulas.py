"""The papers' blocks and losses, against values worked out by hand or in plain Python."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from barncount_training.augment.scene import Scene
from barncount_training.datasets.corpus import Part
from barncount_training.datasets.example import Example
from barncount_training.designs import DfccDesign, YoloDesign
from barncount_training.losses.density import density_target
from barncount_training.losses.formulas import complete_iou, focal_ciou, varifocal
from barncount_training.losses.labels import Labels
from barncount_training.papers.anchored_loss import anchored_loss, assign
from barncount_training.papers.augmentation import FrameSampler
from barncount_training.papers.dfccnet import scaled_kernels
from barncount_training.papers.dfccnet_loss import dfcc_loss, gaussian_window, windowed_target
from barncount_training.papers.yolo import blocks
from barncount_training.papers.yolo.attention import Eca, ShuffleAttention, simam
from barncount_training.papers.yolo.v7 import YoloV7Tiny
from barncount_training.recipe import Frame, Source


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def silu(x):
    return x * sigmoid(x)


def values(tensor):
    return pytest.approx(tensor.detach().flatten().tolist(), rel=1e-3, abs=1e-6)


def summing(block):
    """Every convolution adds up its inputs, and no norm changes anything."""
    for layer in block.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.ones_(layer.weight)
    return block.eval()


def scene_with(boxes, side=32):
    scene = Scene.blank(side, 0)
    scene.add_boxes(np.array(boxes, float), (0, 0, side, side))
    return scene


def test_simam():
    # The mean is 3, so d is 4, 1, 0 and 9, and s is 14 / 3.
    expected = [
        x * sigmoid(d / (4 * (14 / 3 + 1e-4)) + 0.5) for x, d in ((1, 4), (2, 1), (3, 0), (6, 9))
    ]
    assert expected == values(simam(torch.tensor([[[[1.0, 2], [3, 6]]]])))


def test_eca():
    assert [Eca(channels).mix.kernel_size[0] for channels in (64, 128, 256, 512)] == [3, 5, 5, 5]
    eca = Eca(16)
    eca.mix.weight.data = torch.tensor([[[1.0, 0, -2]]])
    means = [0, *range(1, 17), 0]
    expected = [(c + 1) * sigmoid(means[c] - 2 * means[c + 2]) for c in range(16)]
    features = torch.arange(1.0, 17).view(1, 16, 1, 1) + torch.tensor([-1.0, 0, 1])
    assert expected == values(eca(features)[..., 1])


def test_shuffle_attention():
    attention, features = (
        ShuffleAttention(16),
        torch.arange(16.0).view(1, 16, 1, 1) * torch.tensor([1.0, 3]),
    )
    shuffle = [0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15]
    assert [c * sigmoid(1) for c in shuffle] == values(attention(features)[..., 0])
    attention.weight.data += 0.1
    # Two groups of 8. A channel's mean is 2c, and its first value lies one deviation below that.
    gates = [sigmoid(0.1 * (2 * c if c % 8 < 4 else -1) + 1) for c in shuffle]
    assert np.multiply(shuffle, gates).tolist() == values(attention(features)[..., 0])


def test_three_poolings_of_5_are_those_of_5_9_and_13():
    features = torch.randn(1, 2, 17, 15, generator=torch.manual_seed(0))
    pooled = [functional.max_pool2d(features, side, 1, side // 2) for side in (1, 5, 9, 13)]
    assert torch.equal(blocks.pyramid(features), torch.cat(pooled, 1))


def test_a_ghost_convolution_has_the_weights_of_equation_2():
    layers = [m for m in blocks.GhostConv(32, 64, 3).modules() if isinstance(m, nn.Conv2d)]
    assert sum(layer.weight.numel() for layer in layers) == 32 * 3 * 3 * 32 + 5 * 5 * 32


def ghost(x):
    return silu(x) + silu(silu(x))


ONE = silu(0.6)  # What a 1x1 convolution makes of two channels of 0.3.


@pytest.mark.parametrize(
    ("block", "first_channel"),
    [
        (blocks.GhostConv(2, 2), ONE),
        (blocks.C3(2, 2), silu(ONE + silu(silu(ONE)) + ONE)),
        (blocks.C3(2, 2, shortcut=False), silu(silu(silu(ONE)) + ONE)),
        (blocks.Sppf(2), silu(4 * ONE)),
        (blocks.Gsppfc(2, True), silu(ghost(ghost(4 * ghost(ghost(ghost(0.6))))) + ghost(0.6))),
        (blocks.Sarfb(2, 2, False), silu(ONE + silu(ONE))),
        (blocks.Sarfb(2, 2, True), silu((ONE + silu(ONE)) * sigmoid(0.5))),
        (blocks.Elan(2, 2), 4 * 0.6),
        (blocks.CrossStagePooling(2, 1), 4 * 0.6 + 0.6),
    ],
    ids=lambda case: type(case).__name__,
)
def test_a_block_on_one_cell(block, first_channel):
    assert [first_channel] == values(summing(block)(torch.full((1, 2, 1, 1), 0.3))[:, 0])


def test_sarfb_sees_13_cells_where_a_convolution_sees_3():
    features = torch.ones(1, 1, 21, 21, requires_grad=True)
    summing(blocks.Sarfb(1, 2, False))(features)[0, 0, 5, 5].backward()
    assert features.grad[0, 0, 10].nonzero().flatten().tolist() == list(range(4, 17))


def test_ciou_and_its_focal_form():
    found = torch.tensor([[0.0, 0, 4, 2]], requires_grad=True)
    iou, loss = complete_iou(found, torch.tensor([[1.0, 0, 4, 4]]))
    # They share 6 of 14. Their centres are 0.5 and 1 apart, in a hull of 4 by 4.
    v = 4 / math.pi**2 * (math.atan(3 / 4) - math.atan(4 / 2)) ** 2
    expected = 1 - 3 / 7 + 1.25 / 32 + v * v / (1 - 3 / 7 + v)
    assert [3 / 7, expected] == values(torch.cat([iou, loss]))
    focal = focal_ciou(iou, loss)
    assert [math.sqrt(3 / 7) * expected] == values(focal)
    plain, weighted = (
        torch.autograd.grad(each, found, retain_graph=True)[0] for each in (loss, focal)
    )
    torch.testing.assert_close(weighted, plain * math.sqrt(3 / 7))


@given(
    st.lists(st.tuples(*[st.floats(0, 60)] * 2, *[st.floats(1, 90)] * 2), min_size=2, max_size=2)
)
def test_ciou_agrees_with_torchvision(pair):
    found, goal = torch.tensor([[(x, y, x + w, y + h)] for x, y, w, h in pair])
    expected = complete_box_iou_loss(found, goal)
    torch.testing.assert_close(complete_iou(found, goal)[1], expected, atol=1e-4, rtol=1e-4)


def test_varifocal():
    losses = varifocal(torch.logit(torch.tensor([0.8, 0.8])), torch.tensor([0.5, 0]))
    assert [0.5 * math.log(2.5), 0.48 * math.log(5)] == values(losses)


def test_a_pig_takes_three_cells_of_each_anchor_within_a_factor_of_4():
    anchors = torch.tensor([[5.0, 20], [6, 20], [20, 79]])
    boxes = torch.tensor(
        [[8.0, 20, 28, 40], [-7, -7, 13, 13]]
    )  # At cells (2.25, 3.75) and (0.4, 0.4).
    cells = [(0, 3, 2), (0, 3, 1), (0, 4, 2), (1, 0, 0)]
    assert assign(boxes, anchors, 8, (6, 6)).tolist() == [[*c, a] for c in cells for a in (1, 2)]


def test_yolo_boxes_and_their_cells():
    network = YoloV7Tiny(YoloDesign(width=0.1))
    network.anchors[1, 2] = torch.tensor([10, 20])
    raw = [torch.full((1, 64 // stride, 64 // stride, 3, 5), -30.0) for stride in (8, 16, 32)]
    raw[1][0, 3, 1, 2] = torch.logit(torch.tensor([0.75, 0.25, 0.5, 0.75, 0.9]))
    proposals = network.decode(raw)[0, ..., 2:].reshape(8, 8, 5, 6)
    ((row, column, slot),) = (proposals[..., 5] > 0.1).nonzero().tolist()
    # The centre is (1.5 - 0.5 + 1, 0.5 - 0.5 + 3) * 16, and the sides are 1 * 10 and 2.25 * 20.
    assert values(proposals[row, column, slot]) == [27, 25.5, 37, 70.5, 0.9, 0.9]
    assert (row // 2, column // 2) == (3, 1)


@pytest.mark.parametrize("switches", [{}, {"focal_ciou": True}, {"varifocal": True}])
def test_the_yolo_loss(switches):
    """One anchor matches, at stride 32. Its box has the pig's shape and centre, at IoU 1/4."""
    anchors = torch.ones(3, 3, 2)
    anchors[2, 0] = 16
    logits = [torch.zeros(1, side, side, 3) for side in (4, 2, 1)]
    boxes = [torch.tensor([12.0, 12, 20, 20]).expand(*each.shape, 4) for each in logits]
    loss = anchored_loss(
        boxes, logits, anchors, Labels.of([scene_with([[8, 8, 24, 24]])]), YoloDesign(**switches)
    )
    box = 0.05 * 0.75 * (0.5 if "focal_ciou" in switches else 1)
    negative, positive = (0.75 * 0.25, 0.25) if "varifocal" in switches else (1, 1)
    objectness = math.log(2) * (4 * negative + negative + 0.4 * (2 * negative + positive) / 3)
    assert [box + objectness] == values(loss)


_BIRDS = st.lists(st.tuples(*[st.floats(0, 30)] * 2, *[st.floats(1, 60)] * 2), max_size=20)


@given(_BIRDS, st.floats(2, 90))
def test_a_density_target_sums_to_its_birds(birds, window):
    boxes = torch.tensor([(x, y, x + w, y + h, 1) for x, y, w, h in birds]).reshape(-1, 5)
    labels = Labels.of([Scene(np.zeros(0), boxes.numpy(), np.ones((64, 88)))])
    for target in (density_target(labels, 8, 11), windowed_target(boxes, window, 64, 88)):
        assert target.sum() == pytest.approx(len(birds), abs=1e-3)


def test_two_crops_that_cut_a_bird_add_up_to_one_bird():
    halves = torch.tensor([[10.0, 0, 16, 10, 0.6], [0, 0, 4, 10, 0.4]])
    assert windowed_target(halves, 8, 16, 16).sum() == pytest.approx(1)


def test_the_window_is_the_mean_distance_to_the_nearest_bird_in_the_whole_picture(photo):
    boxes = np.array([[x - 10.0, 90, x + 10, 110] for x in (40, 70, 160)])
    corpus = [Part(Source("birds"), [Example(photo, (512, 512), boxes)], [], [])]
    sampler, rng = FrameSampler(corpus, Frame(size=256), 64), np.random.default_rng(0)
    (gap,) = set(Labels.of([sampler.scene(rng) for _ in range(8)]).gaps.tolist())
    assert gaussian_window(gap, DfccDesign()) == (30 + 30 + 90) / 3 / 2
    assert gaussian_window(gap, DfccDesign(adaptive_target=False)) == 40
    assert gaussian_window(0, DfccDesign()) == 40
    row = windowed_target(torch.tensor([[3.0, 0, 4, 1, 1]]), 4, 1, 7)
    weights = [0, math.exp(-2), math.exp(-0.5), 1, math.exp(-0.5), math.exp(-2), 0]
    assert [weight / sum(weights) for weight in weights] == values(row)


def test_the_occlusion_term():
    scene, density = Scene.blank(4, 0), torch.zeros(1, 4, 4)
    scene.occluded, density[0, 0, 1], density[0, 3, 3] = [(1, 0, 3, 1)], 2, 1
    assert values(dfcc_loss(density, Labels.of([scene]), DfccDesign(occlusion_weight=0.1))) == [
        5 / 16 + 0.1 * 4 / 2
    ]


def test_kernels_are_resized_about_their_centre():
    same, doubled = scaled_kernels(torch.tensor([[[0.0, 0, 0], [0, 0, 2], [0, 0, 0]]]), (1, 2), 7)
    assert (same > 1e-5).nonzero().tolist() == [[0, 3, 4]]
    assert values(doubled[0, 3]) == [0, 0, 0, 0, 1 / 3, 2 / 3, 1 / 3]
