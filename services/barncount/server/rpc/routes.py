"""A service is a class with a method for each of its proto's calls, each marked with a role.

A method takes the request and the caller's `Grant`. One that is not async runs on a thread.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from barncount.domain.access import Role

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Service(Protocol):
    @property
    def descriptor(self) -> Any: ...


@dataclass(frozen=True)
class Route:
    method: Any
    handler: Callable[..., Any]
    role: Role | None


def needs(role: Role) -> Callable[[Handler], Handler]:
    def mark(handler: Handler) -> Handler:
        vars(handler)["role"] = role
        return handler

    return mark


def open_to_all(handler: Handler) -> Handler:
    """For the calls by which people sign in. The method takes only the request."""
    vars(handler)["role"] = None
    return handler


def routes_of(service: Service) -> Iterator[tuple[str, Route]]:
    """A call without a method or a role stops the server from starting."""
    for method in service.descriptor.methods:
        handler = getattr(service, re.sub(r"\B(?=[A-Z])", "_", method.name).lower())
        yield f"/{service.descriptor.full_name}/{method.name}", Route(method, handler, handler.role)
