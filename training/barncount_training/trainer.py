"""The training loop. It runs for a time, not a number of steps, and resumes after a kill."""

import copy
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from barncount.common.errors import ModelError
from barncount_training.batches import Batches
from barncount_training.device import mixed_precision, training_device
from barncount_training.losses.labels import Labels
from barncount_training.networks.network import Network
from barncount_training.recipe import Recipe

_BACKBONE_RATE = 0.4


@dataclass
class Progress:
    seconds: float = 0
    steps: int = 0
    loss: float = 0

    def share_of(self, recipe: Recipe) -> float:
        return max(self.seconds / 60 / recipe.minutes, self.steps / (recipe.steps or math.inf))


class Trainer:
    def __init__(self, network: Network, recipe: Recipe, checkpoint: Path) -> None:
        self._device = training_device()
        torch.backends.cudnn.benchmark = True  # Every batch has the same shape.
        self._network = network.to(self._device).to(memory_format=torch.channels_last).train()
        for layer in network.modules():
            if recipe.frozen_norms and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        self._average = AveragedModel(self._network, multi_avg_fn=_blend, use_buffers=True).eval()
        self._optimiser = _optimiser(network, recipe)
        self._recipe, self._checkpoint = recipe, checkpoint
        self.progress = Progress()
        if checkpoint.exists():
            self._restore()

    def run(self, batches: Batches, report: Callable[[Progress], None]) -> Network:
        """Spend what is left of the time. Returns the network with its averaged weights."""
        started = time.monotonic() - self.progress.seconds
        saved = copy.copy(self.progress)
        steps = ((step, self.progress.share_of(self._recipe)) for step in count(saved.steps))
        for inputs, labels in batches(steps):
            if (done := self.progress.share_of(self._recipe)) >= 1:
                break
            self._step(inputs, labels, done)
            self.progress.seconds = time.monotonic() - started
            if (
                self.progress.seconds - saved.seconds > 60
                or done - saved.share_of(self._recipe) > 0.1
            ):
                self._save()
                saved = copy.copy(self.progress)
            report(self.progress)
        self._save()
        return cast(Network, self._average.module.cpu())

    def _step(self, inputs: Tensor, labels: Labels, done: float) -> None:
        steps = self.progress.steps
        with mixed_precision(self._device):
            raw = self._network(inputs)
        loss = self._network.loss([each.float() for each in raw], labels)
        if not loss.isfinite():
            raise ModelError(f"training diverged at step {steps}; lower the recipe's learning_rate")
        self._network.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._network.parameters(), 10, foreach=True)
        rate = self._recipe.learning_rate * schedule(steps, done, self._recipe.warm_up_steps)
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["relative_rate"]
        self._optimiser.step()
        self._average.update_parameters(self._network)
        self.progress.loss += (loss.item() - self.progress.loss) * max(1 / (steps + 1), 0.02)
        self.progress.steps += 1

    def _stateful(self) -> list[Any]:
        return [self._network, self._average, self._optimiser]

    def _save(self) -> None:
        state = {
            "progress": vars(self.progress),
            "parts": [part.state_dict() for part in self._stateful()],
        }
        partial = self._checkpoint.with_suffix(".partial")
        with partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._checkpoint)

    def _restore(self) -> None:
        state = torch.load(self._checkpoint, self._device, weights_only=True)
        self.progress = Progress(**state["progress"])
        for part, saved in zip(self._stateful(), state["parts"], strict=True):
            part.load_state_dict(saved)


def _blend(averages: Any, latest: Any, steps: Any) -> None:
    """A moving average over the last tenth of the steps, and over at most 500."""
    decay = 1 - max(9 / (int(steps) + 9), 0.002)
    get_ema_multi_avg_fn(decay)(averages, latest, steps)  # type: ignore[no-untyped-call]


def schedule(steps: int, done: float, warm_up_steps: int) -> float:
    """A short warm-up, a plateau, then a straight fall over the last 70% of the time."""
    return min(1, (steps + 1) / warm_up_steps) * min(1, 0.02 + (1 - done) / 0.7)


def _optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    pretrained = network.pretrained_parameters()
    kinds = defaultdict(list)
    for weight in network.parameters():
        rate = _BACKBONE_RATE if weight in pretrained else 1
        kinds[rate, recipe.weight_decay if weight.dim() > 1 else 0].append(weight)
    groups = [
        {"params": weights, "relative_rate": rate, "weight_decay": decay}
        for (rate, decay), weights in kinds.items()
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=recipe.momentum, nesterov=True, foreach=True)
    return torch.optim.AdamW(groups, betas=(recipe.momentum, 0.99), fused=True)
