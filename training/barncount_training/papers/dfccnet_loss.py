"""DFCCNet's target and loss, at the resolution of the picture."""

import torch
from torch import Tensor

from barncount.inference.cells import STRIDE
from barncount.vision.boxes import centres, neighbour_distances
from barncount_training.augment.scene import Scene
from barncount_training.designs import DfccDesign
from barncount_training.losses.density import masses


def gaussian_window(scene: Scene, design: DfccDesign) -> float:
    if design.adaptive_target and len(scene.boxes) > 1:
        return max(2, float(neighbour_distances(centres(scene.boxes)).mean()))
    return design.kernel * STRIDE


def windowed_target(boxes: Tensor, window: float, rows: int, columns: int) -> Tensor:
    """A Gaussian of this window at each bird. The paper gives no sigma; ours is a quarter of it."""
    middles = (boxes[:, :2] + boxes[:, 2:4]) / 2

    def profile(axis: int, length: int) -> Tensor:
        offsets = torch.arange(length, device=boxes.device) + 0.5 - middles[:, axis, None]
        exponents = -0.5 * (4 * offsets / window) ** 2
        return exponents.masked_fill(offsets.abs() > window / 2, -1e4).softmax(1)

    return (masses(boxes) * profile(1, rows)).T @ profile(0, columns)


def dfcc_loss(density: Tensor, scenes: list[Scene], design: DfccDesign) -> Tensor:
    """The mean squared error, and a little more of it inside each picture's occluded bird."""
    device, (rows, columns) = density.device, density.shape[1:]
    total = torch.zeros((), device=device)
    for predicted, scene in zip(density, scenes, strict=True):
        boxes = torch.as_tensor(scene.boxes, device=device)
        target = windowed_target(boxes, gaussian_window(scene, design), rows, columns)
        errors = ((predicted - target) * torch.as_tensor(scene.known, device=device)).square()
        total = total + errors.mean()
        for x1, y1, x2, y2 in scene.occluded:
            total = total + design.occlusion_weight * errors[y1:y2, x1:x2].mean()
    return total / len(scenes)
