"""Keep reading a camera through its faults."""

import logging
import random
import threading
from collections.abc import Callable, Iterator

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
            parsed = CameraUrl.parse(url)
            read = rtsp_shots if parsed.scheme.startswith("rtsp") else snapshots
            for shot in read(parsed, rule, every, stop, limit):
                wait = 0
                yield shot
        except CameraError as error:
            on_fault(str(error))
        except Exception as error:  # Only the type, as its text may hold the password.
            on_fault(f"reading it failed with {type(error).__name__}")
        wait = min(max(_FIRST_WAIT, 2 * wait), _LONGEST_WAIT)
