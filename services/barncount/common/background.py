"""Work that repeats on a thread of its own, and outlives any outage."""

import logging
import threading
from collections.abc import Callable

from barncount.common.errors import OutageError

_FIRST_WAIT, _LONGEST_WAIT = 0.2, 5
_log = logging.getLogger(__name__)


class Loop:
    """Calls `step` until stopped. Unless that returns True, it then rests or waits to be woken."""

    def __init__(self, name: str, step: Callable[[], bool | None], rest: float) -> None:
        self._step, self._rest = step, rest
        self.is_held_up = False
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self.wake()

    def join(self, timeout: float) -> None:
        if self._thread.is_alive():
            self._thread.join(timeout)

    def _run(self) -> None:
        wait = 0.0
        while not self._stopped.wait(wait):
            self._woken.clear()
            try:
                busy = self._step()
            except Exception as error:
                if not isinstance(error, OutageError):
                    _log.exception("%s failed", self._thread.name)
                elif not wait:
                    _log.warning("%s waits: %s", self._thread.name, describe(error))
                wait, self.is_held_up = min(max(_FIRST_WAIT, 2 * wait), _LONGEST_WAIT), True
                continue
            if wait:
                _log.info("%s is working again", self._thread.name)
            wait, self.is_held_up = 0, False
            if not busy and not self._stopped.is_set():
                self._woken.wait(self._rest)


def describe(outage: OutageError) -> str:
    """With its cause, which is for the operator's log and not for a tenant."""
    cause = " ".join(str(outage.__cause__ or "").partition("\n\n")[0].split())[:600]
    return f"{outage} ({cause})" if cause else str(outage)
