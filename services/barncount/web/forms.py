"""Numbers from a form's text fields, as they were typed. A blank is None.

A field of type="number" would drop keys as they are typed, and send 245 for 24,5.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

from barncount.common.errors import ServiceError
from barncount.common.typed_numbers import read_number, read_whole

Number = TypeVar("Number")


def number(form: Mapping[str, str], name: str, label: str = "", unit: str = "") -> float | None:
    return _read(form.get(name), label, lambda text: read_number(text, unit))


def whole_number(form: Mapping[str, str], name: str, label: str = "") -> int | None:
    return _read(form.get(name), label, read_whole)


def _read(text: str | None, label: str, read: Callable[[str], Number]) -> Number | None:
    try:
        return read(text) if text else None
    except ValueError as error:
        raise ServiceError("INVALID_ARGUMENT", f"{label}: {error}".removeprefix(": ")) from None
