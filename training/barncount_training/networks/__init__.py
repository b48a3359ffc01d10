"""Networks by name. Each takes uint8 pixels and decodes to the cells that the runtime reads."""

from barncount.errors import ModelError
from barncount_training.networks.density import DensityNetwork
from barncount_training.networks.detector import Detector
from barncount_training.networks.network import Network

ARCHITECTURES: dict[str, type[Network]] = {
    "mobilenet-detector": Detector,
    "mobilenet-density": DensityNetwork,
}


def choose_architecture(species: str, name: str | None) -> str:
    """Check `name`, or give the species' default."""
    choices = [key for key, network in ARCHITECTURES.items() if network.species == species]
    if name is not None and name not in choices:
        raise ModelError(f"no {species} architecture is named '{name}'; use {', '.join(choices)}")
    return name or choices[0]
