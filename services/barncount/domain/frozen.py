"""When a camera is frozen: it goes on sending frames, but of a picture that no longer changes."""

from barncount.domain.times import MINUTE, Micros

FROZEN = "frozen: the camera keeps sending the same picture"
_AFTER = MINUTE


def is_frozen(still_for: Micros, same_bytes: bool, shows_animals: bool) -> bool:
    """An empty pen is still too, but a working camera's noise changes the file's bytes."""
    return still_for >= _AFTER and (same_bytes or shows_animals)
