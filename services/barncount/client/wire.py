"""What the servers and the client must agree on beyond the protos."""

from collections.abc import Mapping, Sequence
from ipaddress import ip_address
from typing import Any, Protocol, cast

from google.protobuf.timestamp_pb2 import Timestamp

from barncount.common.errors import ServiceError
from barncount.common.limits import MAX_IMAGE_BYTES
from barncount.domain.estimate import Estimate
from barncount.domain.species import Species
from barncount.domain.times import FOREVER, SECOND, Micros
from barncount.domain.trust import Level
from barncount.v1 import aggregation_pb2, common_pb2

Zones = Mapping[str, Sequence[tuple[float, float]]]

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


SPECIES_NAMES = {number: species for species, number in SPECIES.items()}


def task_state(state: str) -> common_pb2.TaskState.ValueType:
    return common_pb2.TaskState.Value(f"TASK_STATE_{state.upper()}")


def trust_value(level: Level) -> aggregation_pb2.Trust.ValueType:
    return aggregation_pb2.Trust.Value(f"TRUST_{level.upper()}")


def is_over(state: common_pb2.TaskState.ValueType) -> bool:
    return state not in (common_pb2.TASK_STATE_QUEUED, common_pb2.TASK_STATE_RUNNING)


def zone_messages(zones: Zones | None) -> list[common_pb2.Zone]:
    return [
        common_pb2.Zone(name=name, corners=[common_pb2.Point(x=x, y=y) for x, y in corners])
        for name, corners in (zones or {}).items()
    ]


def estimate_message(estimate: Estimate, area: float | None = None) -> aggregation_pb2.Estimate:
    density = round(estimate.count / area, 3) if area else None
    return aggregation_pb2.Estimate(**vars(estimate), animals_per_m2=density)


class Timed(Protocol):
    @property
    def start_time(self) -> Timestamp: ...

    @property
    def end_time(self) -> Timestamp: ...


def span_of(request: Timed) -> tuple[Micros, Micros]:
    start = micros(request.start_time)
    end = micros(request.end_time) if cast(Any, request).HasField("end_time") else FOREVER
    if end < start:
        raise ServiceError("INVALID_ARGUMENT", "the end time is before the start time")
    return start, end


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
