"""Follow a training run or a recount to its end."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from barncount.cli.progress import ProgressDisplay
from barncount.common.fields import enum_word
from barncount.common.text import printable

if TYPE_CHECKING:
    from barncount.v1.recounts_pb2 import Recount
    from barncount.v1.training_pb2 import Run

Job = TypeVar("Job", "Run", "Recount")


def follow(title: str, states: Iterable[Job], done: Callable[[Job], float]) -> Job:
    """Show its progress, and return its last state. `done` gives the share that is done."""
    with ProgressDisplay(title) as progress:
        for job in states:
            progress.update(done(job), printable(job.message))
    return job


def print_ending(job: Job, more: str = "") -> None:
    state = enum_word(job, "state").capitalize()
    print(printable(f"{state}{job.message and ': '}{job.message}{more}."))
