"""The limits on what travels to a service."""

from barncount.common.errors import ServiceError

MAX_IMAGE_BYTES = 32 * 2**20
CHUNK_BYTES = 2 * 2**20
"""The pieces in which a large file travels."""


def refuse_large_image(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise ServiceError("INVALID_ARGUMENT", f"{size:,} bytes is over the limit of 32 MB")
