"""Dates as people and spreadsheets write them. One that could be two days is never guessed."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Literal, TypeAlias

from barncount.common.errors import BarncountError

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:letters]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for letters in range(3, len(name) + 1)
}
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    r"(\d{1,4}|[a-z]+)[-/.: ]+(\d\d?|[a-z]+)[-/.:, ]+(\d{1,4})\.?"
    r"(?:[t, ]+(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?"
    r" ?([ap]m)? ?(z|utc|[+-]\d\d(?::?\d\d)?)?)?",
    re.A,
)


class UnknownOrderError(BarncountError):
    """A date that can be read only once the order of day and month is given."""


def shown_order(texts: Iterable[str]) -> DateOrder | None:
    """The one order of day and month that some date needs, and none forbids."""
    found = (match for text in texts if (match := _match(text)) and len(match[3]) == 4)
    pairs = ((int(each[1]), int(each[2])) for each in found if (each[1] + each[2]).isdigit())
    needed: set[DateOrder] = {"dmy" if pair[0] > 12 else "mdy" for pair in pairs if max(pair) > 12}
    return needed.pop() if len(needed) == 1 else None


def to_iso(text: str, order: DateOrder | None) -> str:
    """2026-03-01, or 2026-03-01T14:30:00 where it has a time, with its offset if it has one."""
    if not (found := _match(text)):
        raise BarncountError(
            f"'{text[:40]}' is no date; write it like 2026-03-01 or 2026-03-01 14:30"
        )
    first, second, third, hour, minute, seconds, half, offset = found.groups("")
    if first.isalpha():
        year, month, day = third, first, second
    elif len(first) == 4:
        year, month, day = first, second, third
    elif second.isalpha():
        year, month, day = third, second, first
    elif order is None and len(third) != 4:
        raise UnknownOrderError(f"'{text}' lacks its year in full, so it could be several days")
    elif order is None and int(first) != int(second):
        raise UnknownOrderError(f"'{text}' could be day/month or month/day")
    else:
        year, month, day = (third, first, second) if order == "mdy" else (third, second, first)
    try:
        full_year = int(year) + 2000 * (len(year) == 2)
        iso = date(full_year, int(_MONTHS.get(month, month)), int(day)).isoformat()
    except ValueError:
        raise BarncountError(
            f"'{text}' is no date: it reads as year {year}, month {month}, day {day}"
        ) from None
    if not hour:
        return iso
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return f"{iso}T{hours:02}:{minute}:{seconds or '00'}{'Z' if offset.isalpha() else offset}"


def _match(text: str) -> re.Match[str] | None:
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", " ".join(text[:80].lower().split()))
    return _DATE.fullmatch(re.sub(r"^(20\d\d)(\d\d)(\d\d)\b", r"\1-\2-\3", text))
