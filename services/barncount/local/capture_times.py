"""When a file was captured: by its name or its EXIF data."""

import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from barncount.common.errors import BarncountError, UnreadableError
from barncount.domain.times import parse_time
from barncount.local.inputs import is_video
from barncount.vision.picture import exif_time

_FIELDS = {"Y": r"\d{4}", "f": r"\d{1,6}", "z": r"(?:Z|[+-]\d\d:?\d\d)", "%": "%", "p": "[AP]M"}
_FIELDS |= dict.fromkeys("ymdHIMS", r"\d\d")
_NEEDED = ("Yy", "m", "d", "HI", "M")


class TimePattern:
    """strptime's fields, found anywhere in a path, so that a folder may give the date."""

    def __init__(self, pattern: str) -> None:
        fields = re.findall("%(.?)", pattern)
        if unknown := set(fields) - _FIELDS.keys():
            known = " ".join(f"%{field}" for field in _FIELDS)
            raise BarncountError(f"the time pattern can't use %{unknown.pop()}, only {known}")
        if any(sum(map(fields.count, choices)) != 1 for choices in _NEEDED) or ("I" in fields) != (
            "p" in fields
        ):
            raise BarncountError(
                "the time pattern needs the year, month, day, hour and minute once each"
            )
        parts = re.split("(%.)", pattern)
        regex = "".join(_FIELDS[p[1]] if n % 2 else re.escape(p) for n, p in enumerate(parts))
        self._pattern, self._regex = pattern, re.compile(rf"(?<!\d){regex}(?!\d)", re.I | re.A)

    def time_of(self, source: str, zone: ZoneInfo) -> datetime:
        """A recorder's name may give its start and its end. The first is taken."""
        path = Path(source).absolute()
        found = self._regex.search(path.name) or self._regex.search(path.as_posix())
        try:
            return parse_time(
                datetime.strptime(found[0] if found else "", self._pattern).isoformat(), zone
            )
        except (ValueError, re.error):
            raise UnreadableError(f"its name has no time like {self._pattern}") from None


def time_by_exif(source: str, zone: ZoneInfo) -> datetime:
    if is_video(source):
        raise UnreadableError("a video has no EXIF data; use --start, --time-pattern or --manifest")
    if not (taken := exif_time(Path(source))):
        raise UnreadableError("its EXIF data doesn't say when it was taken")
    return parse_time(taken, zone)
