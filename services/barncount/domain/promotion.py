"""When a candidate may take over from the model that serves."""

from collections.abc import Collection, Sequence
from typing import Protocol

from barncount.common.plurals import number_of

MIN_FRAMES = 5


class Comparison(Protocol):
    camera: str
    frames: int
    serving_model: str
    serving_error: float
    candidate_error: float


def objection(comparisons: Sequence[Comparison]) -> str | None:
    if not comparisons:
        return "no frames were left to compare it on"
    for each in comparisons:
        if each.frames < MIN_FRAMES:
            return (
                f"{each.camera} has {number_of(each.frames, 'frame')} "
                "that neither model trained on, and needs "
                f"{MIN_FRAMES}; label {2 * MIN_FRAMES} or more new ones of each camera"
            )
        if not each.candidate_error <= each.serving_error:  # Written so that NaN fails.
            return (
                f"on {each.camera} it is off by {each.candidate_error:.2f} animals a frame, "
                f"and {each.serving_model} by {each.serving_error:.2f}"
            )
    return None


def proven_cameras(comparisons: Sequence[Comparison], cameras: Collection[str]) -> list[str]:
    """The cameras that were compared. On a farm with one camera, every frame is from that one."""
    named = sorted({each.camera for each in comparisons} & set(cameras))
    return list(cameras) if len(cameras) == 1 else named
