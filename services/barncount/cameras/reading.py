"""Keep reading a camera through its faults."""

import logging
import random
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from barncount.cameras.address import AddressRule, CameraUrl
from barncount.cameras.rtsp import rtsp_shots
from barncount.cameras.shot import Limit, Shot
from barncount.cameras.snapshot import snapshots
from barncount.common.errors import CameraError

_FIRST_WAIT, _LONGEST_WAIT = 1, 60

# Both log each request's address.
for _library in ("httpx", "httpcore"):
    logging.getLogger(_library).setLevel(logging.WARNING)


def read_camera(
    url: str,
    rule: AddressRule,
    every: float,
    stop: threading.Event,
    on_fault: Callable[[str], None],
    limit: Limit = lambda: None,
) -> Iterator[Shot]:
    """Reconnects, waiting longer each time, until it is stopped."""
    wait = 0.0
    while not stop.wait(wait * random.uniform(0.5, 1)):
        try:
            for shot in _shots(url, rule, every, stop, limit):
                wait = 0
                yield shot
        except CameraError as error:
            on_fault(str(error))
        wait = min(max(_FIRST_WAIT, 2 * wait), _LONGEST_WAIT)


def first_shot(url: str, rule: AddressRule, seconds: float) -> Shot:
    """One try, which raises CameraError. A camera that is still silent then is left to time out."""
    stop, pool = threading.Event(), ThreadPoolExecutor(1)

    def read() -> Shot:
        with closing(_shots(url, rule, 1, stop, lambda: None)) as shots:
            return next(shots)

    try:
        return pool.submit(read).result(seconds)
    except TimeoutError:
        raise CameraError(f"nothing came in {seconds:g} seconds") from None
    finally:
        stop.set()
        pool.shutdown(wait=False)


def _shots(
    url: str, rule: AddressRule, every: float, stop: threading.Event, limit: Limit
) -> Generator[Shot, None, None]:
    try:
        parsed = CameraUrl.parse(url)
        read = rtsp_shots if parsed.scheme.startswith("rtsp") else snapshots
        yield from read(parsed, rule, every, stop, limit)
    except CameraError:
        raise
    except Exception as error:  # Only the type, as its text may hold the password.
        raise CameraError(f"reading it failed with {type(error).__name__}") from None
