"""Blend a fine-tuned network with its parent, to forget less (WiSE-FT, Wortsman et al. 2022)."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from barncount.inference.ensemble import Ensemble, Member
from barncount.inference.record import Record
from barncount_training.datasets.example import Example
from barncount_training.evaluation.predictions import Prediction, predict
from barncount_training.export import torch_engine
from barncount_training.networks.network import Network

Weights: TypeAlias = Mapping[str, Tensor]

_MAX_PICTURES = 24
_TOLERANCE = 0.05


def blend_with_parent(
    network: Network, parent: Weights, record: Record, examples: Sequence[Example], most: float
) -> float:
    """Give `network` up to `most` of the parent's weights, and return the share that it got."""
    trained = {name: weights.clone() for name, weights in network.state_dict().items()}
    record = replace(record, settings=replace(record.settings, gain=1))
    ensemble = Ensemble((Member(torch_engine(network), record),))
    examples = examples[:: -(-len(examples) // _MAX_PICTURES)]

    def error_with(share: float) -> float:
        network.load_state_dict(blend(trained, parent, share))
        return float(np.mean([label_error(each) for each in predict(examples, ensemble, 1)]))

    share = choose_share(error_with, most)
    network.load_state_dict(blend(trained, parent, share))
    return share


def choose_share(error_with: Callable[[float], float], most: float) -> float:
    """The largest that costs little. A parent that can't see the animals costs much."""
    limit = error_with(0) + _TOLERANCE
    return next((share for share in (most, most / 2) if error_with(share) <= limit), 0)


def blend(trained: Weights, parent: Weights, share: float) -> Weights:
    return {
        name: torch.lerp(weights, parent[name], share) if weights.is_floating_point() else weights
        for name, weights in trained.items()
    }


def label_error(prediction: Prediction) -> float:
    """As a share of the labels. Each place where the teacher was unsure may hold one animal."""
    example = prediction.example
    unsure = 0 if example.ignored is None else len(example.ignored)
    return max(-prediction.error, prediction.error - unsure, 0) / max(len(example.boxes), 1)
