"""Much of the world types twelve thousand as 12.000, which must not be taken for twelve."""

import re

_HERD = r"[1-9]\d{0,2}\.\d{3}"
# An area of 24.125 is a pen's, as no house has 24,125 square metres.
_DOUBTFUL = {"animals": _HERD, "expected_count": _HERD, "floor_area_m2": r"[1-9]\.\d{3}"}


def doubt_about(field: str, text: str) -> str | None:
    if field not in _DOUBTFUL or not re.fullmatch(_DOUBTFUL[field], text):
        return None
    large, small = text.replace(".", ""), round(float(text), 2)
    return f"the point in {text} could mark thousands; write {large} or {small:g}"
