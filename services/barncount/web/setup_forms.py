"""What the set-up's pages share: finding what a form is about, and saving it."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from google.protobuf.message import Message
from starlette.responses import Response

from barncount.common.errors import ServiceError
from barncount.common.typed_numbers import write_number
from barncount.domain.names import clean_name
from barncount.domain.setup_words import in_plain_words
from barncount.v1 import farms_pb2 as pb
from barncount.web.visit import Visit

Item = TypeVar("Item", pb.Pen, pb.Camera)


def setup_page(visit: Visit, template: str, **values: Any) -> Response:
    if not visit.may("manage", visit.farm.name if "farm" in visit.query else None):
        raise ServiceError("PERMISSION_DENIED", "only a manager of the farm can change its set-up")
    return visit.page(template, typed=typed, plain=in_plain_words, version_of=version_of, **values)


def typed(message: Any, field: str) -> str:
    """A number as its form field shows it."""
    return write_number(getattr(message, field)) if message and message.HasField(field) else ""


def version_of(*shown: Message) -> str:
    """A form sends it back, to show that what it replaces is what its page showed."""
    content = b"/".join(each.SerializeToString(deterministic=True) for each in shown)
    return hashlib.sha256(content).hexdigest()[:16]


def require_unchanged(visit: Visit, *stored: Message) -> None:
    if visit.form.get("version") != version_of(*stored):
        raise ServiceError(
            "ABORTED",
            "this was changed after you opened the page, so nothing was saved. "
            "Reload the page to see the change",
        )


def named(visit: Visit, kind: str, stored: Iterable[Item]) -> Item:
    """The pen or camera that the query names."""
    name = visit.query.get(kind, "")
    if (found := next((each for each in stored if each.id == name), None)) is None:
        raise ServiceError("NOT_FOUND", f"the farm has no {kind} {name}; it may have been renamed")
    return found


def typed_name(visit: Visit, kind: str, stored: Iterable[Item], own: str = "") -> str:
    name = clean_name(" ".join(visit.form.get("name", "").split()), kind)
    if name != own and any(each.id == name for each in stored):
        raise ServiceError("ALREADY_EXISTS", f"the farm has a {kind} {name} already")
    return name


def save(visit: Visit, **parts: Any) -> None:
    """Takes the fields of a farm. Those that are left out stay as they are."""
    with plain_faults():
        visit.client.apply_farm(pb.Farm(name=visit.farm.name, **parts))


@contextmanager
def plain_faults() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        raise ServiceError(error.code, in_plain_words(str(error))) from None
