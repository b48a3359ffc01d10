"""Numbers as people type them.

Much of the world writes twelve thousand as 12.000, which must not be taken for twelve.
"""

import re
import unicodedata

MAX_WHOLE = 2**31 - 1

_HERD = r"[1-9]\d{0,2}\.\d{3}"
# An area of 24.125 is a pen's, as no house has 24,125 square metres.
_AREA = r"[1-9]\.\d{3}|[1-9]\d{0,2},\d{3}"
_DOUBTFUL = {"animals": _HERD, "expected_count": _HERD, "floor_area_m2": _AREA}
_PLAIN = re.compile(r"(\d*)(?:[.,](\d+))?", re.A)
_GROUPED = re.compile(r"([1-9]\d{0,2}([ ,.'\u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", re.A)


def doubt_about(field: str, text: str) -> str | None:
    return _doubt(text) if field in _DOUBTFUL and re.fullmatch(_DOUBTFUL[field], text) else None


def read_number(text: str, unit: str = "") -> float:
    """24.5, 24,5 or 1 200,5, perhaps followed by its unit. Raises ValueError with advice."""
    text = _tidied(text).removesuffix(unit).rstrip()
    if re.fullmatch(_AREA, text):
        raise ValueError(_doubt(text))
    if (found := _PLAIN.fullmatch(text)) and text:
        return float(f"{found[1]}.{found[2] or 0}")
    if (number := _grouped(text)) is None:
        raise ValueError(f"'{text[:40]}' is not a number like 24.5")
    return number


def read_whole(text: str) -> int:
    """30, 12,000 or 12 000. Raises ValueError with advice."""
    text = _tidied(text)
    if re.fullmatch(_HERD, text):
        raise ValueError(_doubt(text))
    plain = re.fullmatch(r"(\d+)(?:[.,]00?)?", text, re.A)
    number = float(plain[1]) if plain else _grouped(text)
    if number is not None and number > MAX_WHOLE:
        raise ValueError(f"{text[:40]} is too large")
    if number is None or not number.is_integer():
        raise ValueError(f"'{text[:40]}' is not a whole number like 30")
    return int(number)


def write_number(number: float) -> str:
    """So that read_number gives the same number back."""
    text = repr(float(number)).removesuffix(".0")
    return f"{text}0" if re.fullmatch(_AREA, text) else text


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _grouped(text: str) -> float | None:
    found = _GROUPED.fullmatch(text)
    return float(f"{found[1].replace(found[2], '')}.{found[3] or 0}") if found else None


def _doubt(text: str) -> str:
    mark, name = (".", "point") if "." in text else (",", "comma")
    large, small = text.replace(mark, ""), round(float(text.replace(mark, ".")), 2)
    return f"the {name} in {text} could mark thousands; write {large} or {small:g}"
