"""YOLOv7-tiny. Our choice is to train it with YOLOv5's assignment, as IO-YOLOv5 names no other."""

from torch import Tensor, nn

from barncount_training.designs import YoloDesign
from barncount_training.papers.yolo.blocks import (
    CrossStagePooling,
    Elan,
    doubled,
    join,
    leaky_conv,
)
from barncount_training.papers.yolo.network import Yolo


class YoloV7Tiny(Yolo):
    def __init__(self, design: YoloDesign) -> None:
        super().__init__(design, head_inputs=(128, 256, 512))
        c2, c4, c8, c16, c32 = map(self.channels, (32, 64, 128, 256, 512))

        def stage(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(nn.MaxPool2d(2), Elan(inputs, outputs))

        self.to_8 = nn.Sequential(
            leaky_conv(3, c2, 3, 2), leaky_conv(c2, c4, 3, 2), Elan(c4, c4), stage(c4, c8)
        )
        self.to_16 = stage(c8, c16)
        self.to_32 = nn.Sequential(stage(c16, c32), CrossStagePooling(c32, c16))
        self.narrow_32, self.lateral_16 = leaky_conv(c16, c8), leaky_conv(c16, c8)
        self.narrow_16, self.lateral_8 = leaky_conv(c8, c4), leaky_conv(c8, c4)
        self.middle, self.out_8 = Elan(2 * c8, c8), Elan(2 * c4, c4)
        self.down_8, self.out_16 = leaky_conv(c4, c8, 3, 2), Elan(2 * c8, c8)
        self.down_16, self.out_32 = leaky_conv(c8, c16, 3, 2), Elan(2 * c16, c16)
        self.widen_8, self.widen_16 = leaky_conv(c4, c8, 3), leaky_conv(c8, c16, 3)
        self.widen_32 = leaky_conv(c16, c32, 3)

    def features(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at_8 = self.to_8(pixels)
        at_16 = self.to_16(at_8)
        top = self.to_32(at_16)
        middle = self.middle(join(doubled(self.narrow_32(top)), self.lateral_16(at_16)))
        out_8 = self.out_8(join(doubled(self.narrow_16(middle)), self.lateral_8(at_8)))
        out_16 = self.out_16(join(self.down_8(out_8), middle))
        out_32 = self.out_32(join(self.down_16(out_16), top))
        return self.widen_8(out_8), self.widen_16(out_16), self.widen_32(out_32)
