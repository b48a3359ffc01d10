"""The CPU time and the queries of one check for alerts, of 20 farms with 30 pens each.

Each pen has a camera with a frame every ten seconds for seven hours, a hand count, and a week of
hours. The rows are written straight into the database, which is SQLite, or else the empty one of
BARNCOUNT_DATABASE_URL. The time leaves out what PostgreSQL's own processes use.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import Engine, event

from barncount.domain.times import HOUR, SECOND
from barncount.server.store.database import Database
from barncount.server.store.schema.alerts import hourly_shares

sys.path.append(str(Path(__file__).parents[1]))
from tests.server.services.alerts.estate import Estate

FARMS, PENS, CHECKS = 20, 30, 5


def measure(estate: Estate) -> tuple[float, int]:
    queries = []

    def note(*_: object) -> None:
        queries.append(1)

    event.listen(Engine, "before_execute", note)
    start = time.process_time()
    estate.check()
    seconds = time.process_time() - start
    event.remove(Engine, "before_execute", note)
    return seconds, len(queries)


def report(estate: Estate, what: str, short_every: int = 0, checks: int = CHECKS) -> None:
    """Every so many pens have lost five pigs."""
    found = []
    for _ in range(checks):
        estate.write(2, lambda pen: 25 if short_every and pen % short_every == 0 else 30)
        found.append(measure(estate))
    seconds, queries = map(statistics.median, zip(*found, strict=True))
    print(f"{what}: {seconds:.2f} s of CPU, {queries:.0f} queries", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Database(os.environ.get("BARNCOUNT_DATABASE_URL", f"sqlite:///{folder}/db"))
        database.migrate()
        estate = Estate(database, FARMS, PENS, 10 * SECOND, alert_after_seconds=6 * 3600)
        week = [
            {"pen_id": pen, "start": estate.time - ago * HOUR, "share": 1}
            for pen in estate.views
            for ago in range(1, 7 * 24)
        ]
        with database.write() as connection:
            connection.execute(hourly_shares.insert(), week)
        estate.count_by_hand()
        estate.write(7 * 60 + 10, lambda _: 30)
        report(estate, "The first check after a hand count of every pen", checks=1)
        report(estate, "All pens agree with their books")
        estate.write(10, lambda pen: 25 if pen % 20 == 0 else 30)
        report(estate, "30 pens have just lost pigs", short_every=20)
        estate.write(24, lambda _: 30)
        report(estate, "The first check of an hour", checks=1)


if __name__ == "__main__":
    main()
