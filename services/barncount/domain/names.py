"""Resource names, such as farms/north/pens/pen-1."""

import re
import unicodedata
from typing import Literal, TypeAlias

from barncount.common.errors import ServiceError

MAX_LENGTH = 63
DEFAULT = "default"
"""The target whose model serves every farm that has none of its own."""

Kind: TypeAlias = Literal[
    "pen", "camera", "dataset", "model", "run", "recount", "entry", "alert", "webhook"
]


def clean_name(name: str, kind: str) -> str:
    """One part of a resource name. An accent is the same name however it was typed."""
    name = unicodedata.normalize("NFC", name)
    if not (0 < len(name) <= MAX_LENGTH and name.isprintable()) or "/" in name:
        raise ServiceError(
            "INVALID_ARGUMENT",
            f"{name[:80]!r} is not a valid {kind} name: use 1 to {MAX_LENGTH} printable "
            "characters, without '/'",
        )
    if name != name.strip():
        raise ServiceError("INVALID_ARGUMENT", f"the {kind} name {name!r} has a space at one end")
    return name


def loosely(name: str) -> str:
    """The same, whatever the name's case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def in_natural_order(name: str) -> list[str | int]:
    """A sort key that puts cam-2 before cam-10."""
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def parse_farm(resource: str) -> str:
    match resource.split("/"):
        case ["farms", farm]:
            return clean_name(farm, "farm")
    raise ServiceError("INVALID_ARGUMENT", f"{resource[:200]!r} is not of the form farms/NAME")


def parse_child(resource: str, kind: Kind) -> tuple[str, str]:
    """The farm's name, and the child's."""
    match resource.split("/"):
        case ["farms", farm, collection, name] if collection == plural(kind):
            return clean_name(farm, "farm"), name if kind == "model" else clean_name(name, kind)
    raise ServiceError(
        "INVALID_ARGUMENT", f"{resource[:200]!r} is not of the form farms/NAME/{plural(kind)}/NAME"
    )


def plural(kind: Kind) -> str:
    return "entries" if kind == "entry" else f"{kind}s"


def kind_of(resource: str) -> str:
    """What a name claims to be: a farm, or one of its kinds of child."""
    parts = resource.split("/")
    return parts[2].removesuffix("s") if len(parts) > 2 else "farm"


def child_name(farm: str, kind: Kind, name: str | int) -> str:
    return f"farms/{farm}/{plural(kind)}/{name}"


def farm_name(farm: str) -> str:
    return f"farms/{farm}"


def pen_name(farm: str, pen: str) -> str:
    return f"farms/{farm}/pens/{pen}"


def camera_name(farm: str, camera: str) -> str:
    return f"farms/{farm}/cameras/{camera}"
