"""Batches of training crops. A step's batch depends only on the seed, so a run can resume."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from barncount_training.augment.sampler import Sampler
from barncount_training.device import mixed_precision, training_device
from barncount_training.losses.labels import Labels
from barncount_training.recipe import Recipe

Step: TypeAlias = tuple[int, float]
"""Its number, and the share of the training that lies behind."""
Batch: TypeAlias = tuple[Tensor, Labels]

_MAX_WORKERS = 16


class Batches(Dataset[Batch]):
    def __init__(self, sampler: Sampler, recipe: Recipe, encoder: nn.Module) -> None:
        self._sampler, self._recipe, self._device = sampler, recipe, training_device()
        self._encoder = encoder.to(self._device)

    def __getitem__(self, step: Step) -> Batch:
        rng = np.random.default_rng([self._recipe.seed, step[0]])
        scenes = [self._sampler.scene(rng, step[1]) for _ in range(self._recipe.batch)]
        return torch.as_tensor(np.stack([scene.pixels for scene in scenes])), Labels.of(scenes)

    def __call__(self, steps: Iterable[Step]) -> Iterator[Batch]:
        """Each step's crops, as the encoder gives them, on the training device."""
        # Beside a GPU the cores are free to augment ahead. Otherwise the network needs them all.
        has_gpu = self._device.type != "cpu"
        workers = min(cv2.getNumberOfCPUs() - 1, _MAX_WORKERS) if has_gpu else 0
        loader = DataLoader(self, None, sampler=steps, num_workers=workers, pin_memory=has_gpu)
        for pixels, labels in loader:
            with mixed_precision(self._device):
                encoded = self._encoder(pixels.to(self._device, non_blocking=True))
            yield encoded, labels.to(self._device)
