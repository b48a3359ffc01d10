"""`barncount`, with a clock that is off by the seconds in a file. Usage: FILE ARGUMENT...

Only the clock that barncount's own code reads is wrong. Its libraries keep the true time.
"""

import mmap
import struct
import sys
import time


def set_error(path, seconds):
    with path.open("r+b" if path.exists() else "wb") as file:
        file.write(struct.pack("q", seconds))


if __name__ == "__main__":
    with open(sys.argv.pop(1), "rb") as shared:
        error = memoryview(mmap.mmap(shared.fileno(), 0, access=mmap.ACCESS_READ)).cast("q")
    true_time = time.time_ns
    time.time_ns = lambda: true_time() + error[0] * 10**9

    from barncount.cli.app import main

    main()
