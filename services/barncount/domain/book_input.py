"""An entry as a user gives it, in a form, a command or a spreadsheet's row."""

import re
from zoneinfo import ZoneInfo

from barncount.common.errors import ServiceError
from barncount.common.text import printable
from barncount.domain.book import MAX_ANIMALS, SIGNS, Kind
from barncount.domain.times import MAX_AHEAD, Micros, from_datetime, parse_time, to_datetime

MAX_NOTE = 1000
_FIRST_YEAR = 2000
_WORDS: dict[Kind, str] = {
    "arrival": "arrival arrived purchase bought placement placed birth born",
    "sale": "sale sold slaughter slaughtered",
    "death": "death died dead mortality cull culled",
    "move_out": "move moved moveout movedout transfer transferred transferout",
    "move_in": "movein movedin transferin",
    "hand_count": "handcount count counted headcount",
    "stated": "opening openingcount openingbalance stated expectedcount",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}


def read_kind(text: str) -> Kind:
    word = re.sub(r"[\W_]", "", text.casefold())
    if kind := _KINDS.get(word.removesuffix("s")):
        return kind
    raise _invalid(
        f"'{text[:40]}' is no kind; write arrival, sale, death, move, hand count or opening"
    )


def check_animals(kind: Kind, animals: int) -> None:
    least = int(kind in SIGNS)
    if not least <= animals <= MAX_ANIMALS:
        raise _invalid(f"the number of animals must be from {least} to {MAX_ANIMALS:,}")


def clean_note(note: str) -> str:
    """Any run of spaces or line breaks becomes one space. Marks of text direction are dropped."""
    note = " ".join(re.sub("[\u202a-\u202e\u2066-\u2069]", "", note).split())
    if len(note) > MAX_NOTE:
        raise _invalid(f"the note has {len(note):,} characters, and may have {MAX_NOTE:,}")
    if printable(note) != note:
        raise _invalid("the note has a control character")
    return note


def read_moment(iso: str, zone: ZoneInfo, present: Micros) -> tuple[Micros, bool]:
    """The time of an entry, and whether only its day is known. A day is noon, or now if today."""
    if "T" in iso:
        return checked_time(from_datetime(parse_time(iso, zone)), present), False
    noon = parse_time(f"{iso}T12:00", zone)
    day, today = noon.astimezone(zone).date(), to_datetime(present, zone).date()
    if day > today:
        raise _invalid(f"{day} is in the future; on the farm it is {today}")
    return present if day == today else checked_time(from_datetime(noon), present), True


def checked_time(at: Micros, present: Micros) -> Micros:
    if at > present + MAX_AHEAD:
        raise _invalid("that time is in the future")
    if to_datetime(at).year < _FIRST_YEAR:
        raise _invalid(f"that date is before {_FIRST_YEAR}; write the year in full, like 2026")
    return at


def _invalid(message: str) -> ServiceError:
    return ServiceError("INVALID_ARGUMENT", message)
