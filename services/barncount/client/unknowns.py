"""Answers in which an unknown count is None. Protobuf itself would read it as 0."""

from collections import defaultdict
from types import NoneType
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

Answer = TypeVar("Answer", bound=Message)
_COUNTS = ("count", "low", "high", "by_hand", "by_camera")


def with_unknowns(message: Answer) -> Answer:
    return cast(Answer, _View(message))


def proto_of(answer: Answer) -> Answer:
    return cast(Answer, getattr(answer, "proto", answer))


class _View:
    """Reads as its message does, but for unset numbers and the counts of an unset message."""

    __slots__ = ("_is_set", "proto")

    def __init__(self, proto: Message, is_set: bool = True) -> None:
        self.proto, self._is_set = proto, is_set

    def __getattr__(self, name: str) -> Any:
        value, field = getattr(self.proto, name), self.proto.DESCRIPTOR.fields_by_name.get(name)
        if field is None:
            return value
        if (kind := field.message_type) is None:
            if field.has_presence:
                return value if self.proto.HasField(name) else None
            return None if name in _COUNTS and not self._is_set else value
        if name in ("zones", "zone_ranges"):
            return defaultdict(NoneType, value)
        if not _may_hold_unknowns(kind):
            return value
        if field.is_repeated:
            return [_View(each) for each in value]
        return _View(value, self.proto.HasField(name))

    def __bool__(self) -> bool:
        return self._is_set

    def __eq__(self, other: object) -> bool:
        return self.proto == getattr(other, "proto", other)

    def __repr__(self) -> str:
        return repr(self.proto)

    def __reduce__(self) -> tuple[Any, ...]:
        return _View, (self.proto, self._is_set)


def _may_hold_unknowns(kind: Any) -> bool:
    return any(field.has_presence or field.name in _COUNTS for field in kind.fields)
