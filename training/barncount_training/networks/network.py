"""What the trainer and the exporter need of a network."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor, nn

from barncount.inference.record import Settings, Species
from barncount_training.augment.scene import Scene


class Network(nn.Module, ABC):
    """`forward` maps uint8 pixels to raw maps: batch by rows by columns by channels."""

    species: ClassVar[Species]
    settings: ClassVar[Settings]
    """How the runtime runs it, before calibration."""
    backbone: nn.Module

    @abstractmethod
    def __init__(self, pretrained: bool) -> None:
        super().__init__()

    @abstractmethod
    def decode(self, raw: Tensor) -> Tensor:
        """The channels of `barncount.inference.cells`."""

    @abstractmethod
    def loss(self, raw: Tensor, scenes: list[Scene]) -> Tensor: ...
