"""A page token holds the sort key of the last item, so that new rows never shift a page."""

import base64
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, Protocol, TypeVar

import msgspec

from barncount.common.errors import ServiceError
from barncount.domain.times import FOREVER

Item = TypeVar("Item")
Key = TypeVar("Key")
Number = Annotated[int, msgspec.Meta(ge=0, le=FOREVER)]
Name = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]
_DEFAULT_SIZE, _MAX_SIZE = 100, 1000


class Paged(Protocol):
    page_size: int
    page_token: str


class Page(Generic[Key]):
    def __init__(self, request: Paged, kind: Any, first: Key) -> None:
        if request.page_size < 0:
            raise ServiceError("INVALID_ARGUMENT", "page_size is below 0")
        self._size = min(request.page_size or _DEFAULT_SIZE, _MAX_SIZE)
        self.limit = self._size + 1
        """How many items to fetch. The spare one shows that another page follows."""
        self.after = first
        if request.page_token:
            try:
                token = base64.urlsafe_b64decode(request.page_token)
                self.after = msgspec.json.decode(token, type=kind)
            except ValueError:
                raise ServiceError("INVALID_ARGUMENT", "page_token is not from this list") from None

    def cut(self, items: Sequence[Item], key: Callable[[Item], Key]) -> tuple[Sequence[Item], str]:
        """The page's items, and the next page's token."""
        if len(items) <= self._size:
            return items, ""
        return items[: self._size], token_after(key(items[self._size - 1]))


def token_after(key: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(key)).decode()
