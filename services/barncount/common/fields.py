"""Reading the API's messages for display. It loads no protobuf, so that commands start fast."""

from typing import Any


def enum_word(message: Any, field: str) -> str:
    """STATE_FRESH as "fresh"."""
    kind = message.DESCRIPTOR.fields_by_name[field].enum_type
    prefix = kind.values[0].name.removesuffix("UNSPECIFIED")
    value = kind.values_by_number.get(getattr(message, field), kind.values[0])
    return str(value.name.removeprefix(prefix).lower())


def optional(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def last_part(resource: str) -> str:
    return resource.rpartition("/")[2]


def farm_of(resource: str) -> str:
    """The north of farms/north/pens/pen-1."""
    return resource.split("/")[1]
