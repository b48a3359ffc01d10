"""Let one thread have several jobs under way, each of which is waiting for another machine."""

from collections import deque
from collections.abc import Callable
from queue import Empty
from typing import NoReturn

from greenlet import getcurrent, greenlet

JOBS_A_THREAD = 4


def take_turns(next_job: Callable[[bool], Callable[[], None]]) -> NoReturn:
    """Run jobs for ever. `next_job(block)` raises `Empty` as `Queue.get` does.

    Jobs that never call `give_way` simply run one after another.
    """
    paused: deque[greenlet] = deque()

    def pauses(job: greenlet) -> bool:
        job.switch()
        if not job.dead:
            paused.append(job)
        return not job.dead

    while True:
        try:
            if len(paused) < JOBS_A_THREAD and pauses(greenlet(next_job(not paused))):
                continue
        except Empty:
            pass
        if paused:
            pauses(paused.popleft())


def give_way() -> None:
    """Let this thread's other jobs have a turn. Hold no lock, as one of them may want it."""
    if thread := getcurrent().parent:
        thread.switch()
