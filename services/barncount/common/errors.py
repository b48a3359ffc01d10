"""Faults that a user can mend. Each message names its cause and can be shown as it is."""

from typing import Literal, TypeAlias

Code: TypeAlias = Literal[
    "ABORTED",
    "ALREADY_EXISTS",
    "CANCELLED",
    "DATA_LOSS",
    "DEADLINE_EXCEEDED",
    "FAILED_PRECONDITION",
    "INTERNAL",
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "OUT_OF_RANGE",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "UNAUTHENTICATED",
    "UNAVAILABLE",
    "UNIMPLEMENTED",
    "UNKNOWN",
]
"""The name of a gRPC status."""


class BarncountError(Exception):
    """The base of every error that barncount raises on purpose."""


class UnreadableError(BarncountError):
    """A picture or video that can't be decoded, or is past a limit."""


class ZoneError(BarncountError):
    """A zone that is no simple polygon inside the picture."""


class ModelError(BarncountError):
    """A model that is missing, damaged or made for another species."""


class DatasetError(BarncountError):
    """Labels or a recipe that can't be used as they are."""


class SettingsError(BarncountError):
    """An installation that can't start as it is set up."""


class CameraError(BarncountError):
    """A camera that gives no picture. The message never holds its address or password."""


class ServiceError(BarncountError):
    """A request that failed, on the server and again in the client."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


class OutageError(ServiceError):
    """The database, object store, Redis or Triton is down, which is no fault of any frame."""

    def __init__(self, message: str) -> None:
        super().__init__("UNAVAILABLE", message)
