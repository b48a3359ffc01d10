"""The types of domain.attention, as messages and back."""

from typing import Any

from barncount.client.wire import SPECIES, SPECIES_NAMES, estimate_message
from barncount.common.fields import optional
from barncount.domain.attention import Concern, HeadCount, Standing
from barncount.domain.estimate import Estimate
from barncount.v1 import aggregation_pb2 as pb

_CONCERNS: dict[pb.Concern.ValueType, Concern | None] = {
    pb.CONCERN_UNSPECIFIED: None,
    pb.CONCERN_OFF: "off",
    pb.CONCERN_DOUBTFUL: "doubtful",
    pb.CONCERN_UNSEEN: "unseen",
}
_NUMBERS_OF_PENS = [name for name in HeadCount.__annotations__ if "pens" in name]


def concern_value(concern: Concern | None) -> pb.Concern.ValueType:
    return next(value for value, word in _CONCERNS.items() if word == concern)


def head_count_message(count: HeadCount) -> pb.HeadCount:
    return pb.HeadCount(
        species=SPECIES[count.species],
        estimate=estimate_message(count.estimate) if count.estimate else None,
        expected_count=count.booked,
        difference=count.difference,
        **{name: getattr(count, name) for name in _NUMBERS_OF_PENS},
    )


def read_head_count(message: pb.HeadCount) -> HeadCount:
    return HeadCount(
        species=SPECIES_NAMES[message.species],
        estimate=_read_estimate(message),
        booked=optional(message, "expected_count"),
        difference=optional(message, "difference"),
        **{name: getattr(message, name) for name in _NUMBERS_OF_PENS},
    )


def read_standing(pen: pb.PenInventory) -> Standing:
    concern = _CONCERNS.get(pen.concern)
    estimate = None if concern == "unseen" else _read_estimate(pen)
    return Standing(SPECIES_NAMES[pen.species], optional(pen, "expected_count"), estimate, concern)


def _read_estimate(message: Any) -> Estimate | None:
    seen = optional(message, "estimate")
    return seen and Estimate(seen.count, seen.low, seen.high, seen.frames, seen.extrapolated)
