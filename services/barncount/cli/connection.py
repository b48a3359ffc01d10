"""The client, imported only by the commands that use it, as gRPC is slow to load."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from barncount.client import Client


def connect(timeout: float = 30) -> "Client":
    from barncount.client import Client

    return Client(timeout=timeout)
