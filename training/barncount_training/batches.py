"""Batches of training crops. A step's batch depends only on the seed, so a run can resume."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from barncount_training.augment.sampler import Sampler
from barncount_training.augment.scene import Scene
from barncount_training.device import mixed_precision, training_device
from barncount_training.recipe import Recipe

Step: TypeAlias = tuple[int, float]
"""Its number, and the share of the training that lies behind."""
Batch: TypeAlias = tuple[Tensor, list[Scene]]
Batches: TypeAlias = Callable[[Iterable[Step]], Iterator[Batch]]

POOL_TIME = 0.6
_POOL_STAGE = 0.8
_HEADROOM = 1.2
_MAX_WORKERS = 12


class FreshBatches(Dataset[Batch]):
    """New crops for every step, as the encoder gives them."""

    def __init__(
        self, sampler: Sampler, recipe: Recipe, encoder: nn.Module, device: torch.device
    ) -> None:
        self._sampler, self._recipe = sampler, recipe
        self._encoder, self._device = encoder.to(device), device

    def __getitem__(self, step: Step) -> Batch:
        rng = np.random.default_rng([self._recipe.seed, step[0]])
        scenes = [self._sampler.scene(rng, step[1]) for _ in range(self._recipe.batch)]
        return torch.as_tensor(np.stack([scene.pixels for scene in scenes])), scenes

    def __call__(self, steps: Iterable[Step]) -> Iterator[Batch]:
        # Beside a GPU the cores are free to augment ahead. Otherwise the network needs them all.
        workers = 0 if self._device.type == "cpu" else min(cv2.getNumberOfCPUs(), _MAX_WORKERS)
        for pixels, scenes in DataLoader(self, None, sampler=steps, num_workers=workers):
            with mixed_precision(self._device):
                encoded = self._encoder(pixels.to(self._device))
            yield encoded, scenes


class PooledBatches:
    """Draws from a fixed pool of encoded crops, as the encoder costs far more than a step."""

    def __init__(self, fresh: Batches, recipe: Recipe, report: Callable[[int], None]) -> None:
        self._recipe, deadline = recipe, time.monotonic() + 60 * recipe.minutes * POOL_TIME
        self._scenes: list[Scene] = []
        steps = [(step, _POOL_STAGE) for step in range(-(-recipe.pool // recipe.batch))]
        for encoded, scenes in fresh(steps):
            crops, filled = encoded.permute(0, 2, 3, 1).float().cpu(), len(self._scenes)
            if not filled:
                # One block, with a byte for each number: 12,000 crops then take 3.5 GB.
                shape = len(steps) * recipe.batch, *crops.shape[1:]
                self._levels = torch.empty(shape, dtype=torch.int8)
                self._steps = crops.abs().amax((0, 1, 2)).clamp(min=1) * _HEADROOM / 127
            levels = crops.div_(self._steps).round_().clamp_(-127, 127)
            self._levels[filled : filled + len(scenes)] = levels
            for scene in scenes:  # The losses need only its labels.
                scene.pixels = np.broadcast_to(np.uint8(0), scene.pixels.shape)
            self._scenes += scenes
            report(len(self._scenes))
            if time.monotonic() > deadline:
                break

    def __call__(self, steps: Iterable[Step]) -> Iterator[Batch]:
        device = training_device()
        for step, _ in steps:
            rng = np.random.default_rng([self._recipe.seed, step])
            chosen = rng.choice(len(self._scenes), self._recipe.batch).tolist()
            crops = self._levels[chosen].to(device).float().mul_(self._steps.to(device))
            yield crops.permute(0, 3, 1, 2), [self._scenes[index] for index in chosen]
