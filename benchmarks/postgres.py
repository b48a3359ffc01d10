"""A PostgreSQL for one measurement, which counts its statements. `./check` installs it."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from releases import ROOT

sys.path.append(str(ROOT))
from tests.servers import Postgres


class OwnPostgres(NamedTuple):
    url: str
    pid: int

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def number(self, query: str) -> int:
        return int(self.sql(query)[0][0])

    def statements(self) -> int:
        return self.number("SELECT sum(calls) FROM pg_stat_statements")


@contextmanager
def own_postgres() -> Iterator[OwnPostgres]:
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.command += ["-c", "shared_preload_libraries=pg_stat_statements"]
        with server:
            own = OwnPostgres(server.new_database(), server.process.pid)
            own.sql("CREATE EXTENSION pg_stat_statements")
            yield own
