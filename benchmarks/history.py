"""How fast a farm's inventory and a pen's 90 days are answered, from 1 and 10 million counts.

Two farms of ten pens have 90 days of frames. The rows are written straight into the database,
which is SQLite, or else the empty one of BARNCOUNT_DATABASE_URL.
"""

import statistics
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta

from installation import installation, new_farm
from sqlalchemy import text

from barncount.domain.times import DAY, now
from barncount.server.store.database import Database
from barncount.server.store.hours import QUARTER, mark_changed

PENS, DAYS, ASKED = 20, 90, 100
EACH = """WITH RECURSIVE steps(n) AS (SELECT CAST(:first AS BIGINT) UNION ALL
    SELECT n + 1 FROM steps WHERE n < :last) SELECT {} FROM steps, views"""
FRAME = "n * 100 + views.id"


def add_counts(database: Database, first: int, number: int, end: int) -> None:
    """Spread over the same 90 days as those before, for each pen."""
    span = {"first": first, "last": first + number - 1}
    step, start = DAYS * DAY // number, end - DAYS * DAY + first
    counts = f"pen_id, {start} + (n - {first}) * {step}, views.id, 0, {FRAME}, 28 + n % 4, NULL"
    results = f"{FRAME}, 0, 'counted', NULL, 30, 'pig:1', '{{}}', NULL"
    with database.write() as connection:
        connection.execute(text("INSERT INTO counts " + EACH.format(counts)), span)
        connection.execute(text("INSERT INTO results " + EACH.format(results)), span)
        mark_changed(connection, [(1, moment) for moment in range(start, end, QUARTER)])
        connection.execute(text("ANALYZE"))


def p95(ask: Callable[[], object]) -> str:
    ask()  # The first also rolls up the hours that were written behind the services' backs.
    times = []
    for _ in range(ASKED):
        started = time.perf_counter()
        ask()
        times.append(time.perf_counter() - started)
    return f"{statistics.quantiles(times, n=20)[18] * 1000:.1f} ms"


with installation() as up:
    client, (farm, _) = up.client, [new_farm(up.client, "pig", PENS // 2) for _ in range(2)]
    stored, end, since = 0, now(), datetime.now(UTC) - timedelta(days=DAYS)
    for total in (10**6, 10**7):
        with closing(Database(up.database_url)) as database:
            add_counts(database, stored // PENS, (total - stored) // PENS, end)
        stored = total
        assert all(pen.estimate.count >= 28 for pen in client.farm_inventory(farm).pens)
        print(f"{total:,} counts: inventory {p95(lambda: client.farm_inventory(farm))}", end="")
        for period in ("day", "hour"):
            took = p95(
                lambda period=period: list(client.period_counts(f"{farm}/pens/0", period, since))
            )
            print(f"; by {period} {took}", end="")
        print(flush=True)
