"""Resource names, such as farms/north/pens/pen-1."""

import unicodedata
from typing import Literal

from barncount.errors import ServiceError

MAX_LENGTH = 63


def clean_name(name: str, kind: str) -> str:
    """One part of a resource name. An accent is the same name however it was typed."""
    name = unicodedata.normalize("NFC", name)
    if not (0 < len(name) <= MAX_LENGTH and name.isprintable()) or "/" in name:
        raise ServiceError(
            "INVALID_ARGUMENT",
            f"{name[:80]!r} is no {kind} name: use 1 to {MAX_LENGTH} printable characters but '/'",
        )
    if name != name.strip():
        raise ServiceError("INVALID_ARGUMENT", f"the {kind} name {name!r} has a space at one end")
    return name


def parse_farm(resource: str) -> str:
    match resource.split("/"):
        case ["farms", farm]:
            return clean_name(farm, "farm")
    raise ServiceError("INVALID_ARGUMENT", f"{resource[:200]!r} is not of the form farms/NAME")


def parse_child(resource: str, kind: Literal["pen", "camera"]) -> tuple[str, str]:
    """The farm's name, and the pen's or camera's."""
    match resource.split("/"):
        case ["farms", farm, collection, name] if collection == f"{kind}s":
            return clean_name(farm, "farm"), clean_name(name, kind)
    raise ServiceError(
        "INVALID_ARGUMENT", f"{resource[:200]!r} is not of the form farms/NAME/{kind}s/NAME"
    )


def farm_name(farm: str) -> str:
    return f"farms/{farm}"


def pen_name(farm: str, pen: str) -> str:
    return f"farms/{farm}/pens/{pen}"


def camera_name(farm: str, camera: str) -> str:
    return f"farms/{farm}/cameras/{camera}"
