"""What the servers and the client must agree on beyond the protos."""

from ipaddress import ip_address

from google.protobuf.timestamp_pb2 import Timestamp

from barncount.herd.times import FOREVER, SECOND, Micros
from barncount.limits import MAX_IMAGE_BYTES
from barncount.species import Species
from barncount.v1 import common_pb2

# Twice an image's limit, so that one which is over it is refused alone and its stream goes on.
MAX_MESSAGE_BYTES = 2 * MAX_IMAGE_BYTES + 2**20

SPECIES: dict[Species, common_pb2.Species.ValueType] = {
    "pig": common_pb2.SPECIES_PIG,
    "chicken": common_pb2.SPECIES_CHICKEN,
}
STATUSES = {
    "counted": common_pb2.FRAME_STATUS_COUNTED,
    "unusable": common_pb2.FRAME_STATUS_UNUSABLE,
    "set_aside": common_pb2.FRAME_STATUS_SET_ASIDE,
}


def timestamp(moment: Micros | None) -> Timestamp | None:
    if moment is None:
        return None
    return Timestamp(seconds=moment // SECOND, nanos=moment % SECOND * 1000)


def micros(stamp: Timestamp) -> Micros:
    """Held to the years 1970 to 2200. An unset time is 0."""
    return min(max(0, stamp.seconds * SECOND + stamp.nanos // 1000), FOREVER)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def address_of(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
