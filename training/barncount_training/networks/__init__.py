"""Networks by name. Each takes uint8 pixels and decodes to the cells that the runtime reads."""

from barncount_training.designs import Design, DfccDesign, MobileDesign, YoloDesign, YoloV5Design
from barncount_training.networks.density import DinoDensity, MobileDensity
from barncount_training.networks.detector import DinoDetector, MobileDetector
from barncount_training.networks.network import Network


def build_network(architecture: str, design: Design, pretrained: bool) -> Network:
    """`pretrained` is whether to download ImageNet weights, for a network that starts from them."""
    # Imported here, as the papers' networks import this package.
    from barncount_training.papers.dfccnet import DfccNet
    from barncount_training.papers.yolo.v5 import YoloV5
    from barncount_training.papers.yolo.v7 import YoloV7Tiny

    match design:
        case YoloV5Design():
            return YoloV5(design)
        case YoloDesign():
            return YoloV7Tiny(design)
        case DfccDesign():
            return DfccNet(design, pretrained and design.pretrained)
        case MobileDesign():
            is_detector = architecture == "mobilenet-detector"
            return (MobileDetector if is_detector else MobileDensity)(design, pretrained)
    return DinoDetector() if architecture == "dinov2-detector" else DinoDensity()
