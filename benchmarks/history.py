"""A pen's first history of a year, which has 3.1 million counts, on SQLite and on PostgreSQL.

The counts are written straight into the database, a week at a time, while the services run. Nobody
asks for them until the services have rolled them up, or five minutes have passed.
"""

import time
from collections.abc import Callable

from installation import new_farm
from releases import Release, parser_for, releases
from sqlalchemy import text
from stored import Measured, measured

from barncount.domain.times import DAY, HOUR, now

WEEKS, LONGEST_WAIT = 52, 300


def is_behind(own: Measured, end: int) -> bool:
    marks = text("SELECT count(*) FROM changes WHERE quarter < :before")
    with own.database.read() as connection:
        return bool(connection.scalar(marks, {"before": end - 2 * HOUR}))


def cost(own: Measured, ask: Callable[[], object]) -> str:
    """The client's CPU time is in it."""
    started, before = time.perf_counter(), own.cpu() + time.process_time()
    ask()
    cpu = own.cpu() + time.process_time() - before
    return f"{time.perf_counter() - started:.2f} s ({cpu:.2f} s of CPU)"


def measure(release: Release, engine: str) -> None:
    with measured(release, engine) as own:
        client, end = own.client, now()
        pen = f"{new_farm(client, 'pig')}/pens/0"
        for start in range(end - WEEKS * 7 * DAY, end, 7 * DAY):
            own.add_frames(start, start + 7 * DAY)
        written = time.monotonic()
        while is_behind(own, end) and time.monotonic() - written < LONGEST_WAIT:
            time.sleep(1)
        state = "still behind" if is_behind(own, end) else "up to date"
        print(f"{release.name}, {engine}: {state} {time.monotonic() - written:.0f} s after the end")
        days, hours = [], []
        for name, ask in (
            ("first history, by day", lambda: days.extend(client.period_counts(pen, "day"))),
            ("by hour", lambda: hours.extend(client.period_counts(pen, "hour"))),
            ("inventory", lambda: client.pen_inventory(pen)),
        ):
            print(f"  {name}: {cost(own, ask)}", flush=True)
        assert len(days) >= WEEKS * 7 <= len(hours) / 24


with releases(parser_for(__doc__).parse_args().beside) as found:
    for each in found:
        for database in ("SQLite", "PostgreSQL"):
            measure(each, database)
