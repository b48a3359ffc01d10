"""Numbers from a form. A blank is None."""

from collections.abc import Mapping

from barncount.common.errors import ServiceError
from barncount.common.typed_numbers import doubt_about


def number(form: Mapping[str, str], name: str) -> float | None:
    if doubt := doubt_about(name, form.get(name, "")):
        raise ServiceError("INVALID_ARGUMENT", doubt)
    try:
        return float(form[name]) if form.get(name) else None
    except ValueError:
        raise ServiceError("INVALID_ARGUMENT", f"'{form[name]}' is not a number") from None


def whole_number(form: Mapping[str, str], name: str) -> int | None:
    value = number(form, name)
    if value is not None and not (value.is_integer() and 0 <= value < 2**31):
        raise ServiceError("INVALID_ARGUMENT", f"'{form[name]}' is not a whole number of 0 or more")
    return None if value is None else int(value)
