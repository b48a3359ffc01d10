"""The gateway's wall clock may be wrong. Uptime plus the server's idea of boot time is not."""

import time
from pathlib import Path

from barncount.domain.times import CLOCK_SLACK, Micros


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip()


def uptime() -> Micros:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1000


def true_time(wall: Micros, since_boot: Micros, booted_at: Micros) -> Micros:
    """`booted_at` is by the server's clock. A wall clock that agrees with it is the more exact."""
    by_the_server = booted_at + since_boot
    return wall if abs(wall - by_the_server) <= CLOCK_SLACK else by_the_server
