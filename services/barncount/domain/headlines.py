"""Each kind of alert in a few words, for the page and for messages."""

from collections.abc import Sequence

from barncount.common.plurals import noun_for
from barncount.domain.alerts import Kind

_PENS_NAMED = 4
_HEADLINES: dict[Kind, str] = {
    "count": "{} differs from its herd book",
    "overstocked": "{} is overstocked",
    "camera": "{} gives no usable picture",
    "link": "The farm's link is down",
    "doubtful": "{} is doubtful",
    "moved": "{} has moved or is covered",
    "crowding": "{} has birds crowding together",
    "activity": "{} is less active than usual",
    "evenness": "{} is less evenly filled than usual",
}


def headline(kind: Kind, subject: str, pens: Sequence[str]) -> str:
    """`subject` is the short name of the pen or camera, and `pens` those that a camera views."""
    if kind in ("camera", "moved"):
        named = ", ".join(pens[:_PENS_NAMED])
        more = f" and {len(pens) - _PENS_NAMED} more" if len(pens) > _PENS_NAMED else ""
        where = f" of {noun_for(len(pens), 'pen')} {named}{more}" if pens else ""
        return _HEADLINES[kind].format(f"Camera {subject}{where}")
    return _HEADLINES[kind].format(
        subject if subject.lower().startswith("pen") else f"Pen {subject}"
    )
