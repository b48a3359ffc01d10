"""DFCCNet's target and loss, at the resolution of the picture."""

import torch
from torch import Tensor

from barncount.inference.cells import STRIDE
from barncount_training.designs import DfccDesign
from barncount_training.losses.labels import Labels


def gaussian_window(gap: float, design: DfccDesign) -> float:
    """`gap` is the whole picture's, so that a bird has the same target in every crop."""
    return max(2, gap) if design.adaptive_target and gap else design.kernel * STRIDE


def windowed_target(boxes: Tensor, window: float, rows: int, columns: int) -> Tensor:
    """A Gaussian of this window at each bird. The paper gives no sigma; ours is a quarter of it."""
    middles = (boxes[:, :2] + boxes[:, 2:4]) / 2

    def profile(axis: int, length: int) -> Tensor:
        offsets = torch.arange(length, device=boxes.device) + 0.5 - middles[:, axis, None]
        exponents = -0.5 * (4 * offsets / window) ** 2
        return exponents.masked_fill(offsets.abs() > window / 2, -1e4).softmax(1)

    # A bird that the crop cuts weighs only its share, so that crops add up to their picture.
    return (boxes[:, 4:] * profile(1, rows)).T @ profile(0, columns)


def dfcc_loss(density: Tensor, labels: Labels, design: DfccDesign) -> Tensor:
    """The mean squared error, and a little more of it inside each picture's occluded bird."""
    windows = (gaussian_window(gap, design) for gap in labels.gaps.tolist())
    targets = [
        windowed_target(labels.boxes[labels.crops == crop], window, *density.shape[1:])
        for crop, window in enumerate(windows)
    ]
    errors = ((density - torch.stack(targets)) * labels.known).square()
    hidden = [
        errors[crop, y1:y2, x1:x2].mean() for crop, x1, y1, x2, y2 in labels.occluded.tolist()
    ]
    return errors.mean() + design.occlusion_weight * sum(hidden) / len(density)
