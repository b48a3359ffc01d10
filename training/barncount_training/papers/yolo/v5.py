"""YOLOv5s, with the modules of YOLOv5-SA-FC and IO-YOLOv5 as switches.

The papers' text doesn't place the attention. Our choice is Shuffle Attention after each C3 of the
backbone, and ECA after the three C3s of the neck that feed the heads.
"""

from torch import Tensor, nn

from barncount_training.designs import YoloV5Design
from barncount_training.papers.yolo.attention import Eca, ShuffleAttention
from barncount_training.papers.yolo.blocks import C3, Conv, Gsppfc, Sarfb, Sppf, doubled, join
from barncount_training.papers.yolo.network import Yolo


class YoloV5(Yolo):
    def __init__(self, design: YoloV5Design) -> None:
        super().__init__(design, head_inputs=(128, 256, 512))
        c2, c4, c8, c16, c32 = map(self.channels, (32, 64, 128, 256, 512))

        def stage(inputs: int, outputs: int, depth: int, sarfb: bool = False) -> nn.Sequential:
            return nn.Sequential(
                Sarfb(inputs, outputs, design.simam) if sarfb else Conv(inputs, outputs, 3, 2),
                C3(outputs, outputs, depth),
                ShuffleAttention(outputs) if design.shuffle_attention else nn.Identity(),
            )

        def outlet(inputs: int, outputs: int) -> nn.Sequential:
            attention = Eca(outputs) if design.eca else nn.Identity()
            return nn.Sequential(C3(inputs, outputs, shortcut=False), attention)

        self.to_8 = nn.Sequential(Conv(3, c2, 6, 2), stage(c2, c4, 1), stage(c4, c8, 2))
        self.to_16 = stage(c8, c16, 3, design.sarfb)
        self.to_32 = stage(c16, c32, 1, design.sarfb)
        self.pooling = Gsppfc(c32, design.ghost) if design.gsppfc else Sppf(c32)
        self.narrow_32 = Conv(c32, c16)
        self.narrow_16 = nn.Sequential(C3(2 * c16, c16, shortcut=False), Conv(c16, c8))
        self.out_8 = outlet(2 * c8, c8)
        self.down_8, self.out_16 = Conv(c8, c8, 3, 2), outlet(2 * c8, c16)
        self.down_16, self.out_32 = Conv(c16, c16, 3, 2), outlet(2 * c16, c32)

    def features(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        at_8 = self.to_8(pixels)
        at_16 = self.to_16(at_8)
        top = self.narrow_32(self.pooling(self.to_32(at_16)))
        middle = self.narrow_16(join(doubled(top), at_16))
        out_8 = self.out_8(join(doubled(middle), at_8))
        out_16 = self.out_16(join(self.down_8(out_8), middle))
        return out_8, out_16, self.out_32(join(self.down_16(out_16), top))
