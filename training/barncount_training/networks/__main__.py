"""Download the ImageNet weights that the networks start from, for an image that runs offline."""

from barncount_training.designs import ARCHITECTURES, read_design
from barncount_training.networks import build_network

for name in ARCHITECTURES:
    build_network(name, read_design(name, {}), pretrained=True)
