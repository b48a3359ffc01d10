"""Counted frames, written straight into an installation's database."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count

from installation import Installation, cpu_seconds, installation
from postgres import own_postgres
from releases import Release
from sqlalchemy import inspect, text

from barncount.domain.times import SECOND, Micros, now
from barncount.server.store.database import Database
from barncount.server.store.hours import QUARTER, mark_changed

EVERY = 10 * SECOND
_STEPS = """WITH RECURSIVE steps(n) AS (SELECT CAST(0 AS BIGINT) UNION ALL
    SELECT n + 1 FROM steps WHERE n + 1 < :frames)"""
_batches = count(1)


class Measured:
    def __init__(self, up: Installation, database: Database, pids: list[int]) -> None:
        self.up, self.client, self.database, self._pids = up, up.client, database, pids

    def cpu(self) -> float:
        """Seconds so far, of the services, the page, Redis and the database."""
        return sum(map(cpu_seconds, self._pids))

    def add_frames(self, start: Micros, end: Micros) -> None:
        """One from each camera every ten seconds, with 28 to 31 pigs in each of its views."""
        frame = f"{next(_batches) << 40} + (n << 16) + camera_id"
        at, pigs = f"{start} + n * {EVERY}", "28 + (n + camera_id) % 4"
        figures = {"low": f"{pigs} - 3", "high": f"{pigs} + 3"}
        cameras = "(SELECT DISTINCT camera_id FROM views) AS cameras"
        tables = {
            "frames": {"id": frame, "camera_id": "camera_id", "captured_at": at, "still_since": at}
            | {"arrived_at": now(), "digest": ":digest", "look": "n"}
            | {"repeated": "false", "has_picture": "false"},
            "results": {"frame_id": frame, "pass_id": 0, "status": "'counted'", "count": pigs}
            | {"model": "'pig:2'", "options": "'{}'", **figures},
            "counts": {"pen_id": "pen_id", "captured_at": at, "view_id": "id", "pass_id": 0}
            | {"frame_id": frame, "animals": pigs, "fractional": pigs, "hidden": 0.4, **figures},
        }
        with self.database.write() as connection:
            for table, values in tables.items():
                # An earlier release has fewer columns.
                names = [c["name"] for c in inspect(connection).get_columns(table)]
                known = {name: str(values[name]) for name in names if name in values}
                rows = f"SELECT {', '.join(known.values())} FROM steps, "
                rows += "views" if table == "counts" else cameras
                connection.execute(
                    text(f"INSERT INTO {table} ({', '.join(known)}) {_STEPS} {rows}"),
                    {"frames": (end - start) // EVERY, "digest": b""},
                )
            pens = connection.scalars(text("SELECT DISTINCT pen_id FROM views")).all()
            quarters = [*range(start, end - EVERY, QUARTER), end - EVERY]
            mark_changed(connection, [(pen, moment) for pen in pens for moment in quarters])


@contextmanager
def measured(release: Release, engine: str, **settings: object) -> Iterator[Measured]:
    with ExitStack() as stack:
        pids = []
        if engine == "PostgreSQL":
            postgres = stack.enter_context(own_postgres())
            settings["database_url"], pids = postgres.url, [postgres.pid]
        up = stack.enter_context(installation(release, **{"log_level": "warning"} | settings))
        url = str(settings.get("database_url", up.database_url))
        yield Measured(up, stack.enter_context(closing(Database(url))), [*pids, *up.pids])
